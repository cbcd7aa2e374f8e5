"""The kb_* tasks' declarations."""

from typing import Any, Literal

from scouthost import Context, InputFile, Task, task

INSTRUCTIONS = (
    "For a table of pairs that you will ask about often, check it with tsv_info and register it once with kb_register. "
    "kb_list shows each database's sides and fields; kb_query follows one database, and kb_traverse joins several."
)


@task(effect="write")
def kb_register(
    context: Context,
    name: str,
    source_file: InputFile,
    source: str,
    target: str,
    knowledge_base: str = "current",
    fields: list[str] | None = None,
    undirected: bool | None = None,
    identifiers: InputFile | None = None,
    namespace: str | None = None,
    description: str | None = None,
    sep: str | None = None,
    sep2: str | None = None,
    header_hash: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    skip: int | None = None,
    quoted: bool | None = None,
) -> dict[str, Any]:
    """Register a table of associations in a knowledge base. The file is neither copied nor changed.

    Args:
        name: The database's name: letters, digits, `.`, `_` and `-`. It replaces any database of that name.
        source_file: The table.
        source: `Field`, the column; then optionally `=~Format`, what it holds, and `=>Format`, what to translate it to.
        target: The other side, written as `source` is.
        knowledge_base: `current`, `:<name>`, a workflow's name, or the path of a folder.
        fields: The columns to keep as evidence; by default all the others.
        undirected: Whether each pair also holds in reverse; by default, when both sides have the same name.
        identifiers: A table whose columns are formats, to translate with.
        namespace: Metadata, such as an organism.
        description: What the pairs mean.
        sep: The separator of columns, if not a tab.
        sep2: The separator of values within a cell, if not `|`.
        header_hash: The header's marker, if not `#`.
        encoding: The file's encoding, if not UTF-8.
        sheet: The sheet of a workbook.
        skip: Lines to pass over above the header.
        quoted: Whether cells are in double quotes, as in CSV.
    """
    from scouthost_entities.kb.management import register

    options = {
        "source": source,
        "target": target,
        "fields": fields,
        "undirected": undirected,
        "identifiers": identifiers,
        "namespace": namespace,
        "description": description,
        "sep": sep,
        "sep2": sep2,
        "header_hash": header_hash,
        "encoding": encoding,
        "sheet": sheet,
        "skip": skip,
        "quoted": quoted,
    }
    given = {key: value for key, value in options.items() if value is not None}
    return register(context, knowledge_base, name, source_file, given)


@task(effect="write")
def kb_remove(context: Context, name: str, knowledge_base: str = "current") -> dict[str, Any]:
    """Take a database out of a knowledge base, and return its registration. Its file stays.

    Args:
        name: The database.
        knowledge_base: As for kb_register.
    """
    from scouthost_entities.kb.management import remove

    return remove(context, knowledge_base, name)


@task(effect="read")
def kb_list(context: Context, knowledge_base: str = "current") -> dict[str, Any]:
    """List a knowledge base's databases, each with its sides, fields and number of pairs.

    Args:
        knowledge_base: As for kb_register.
    """
    from scouthost_entities.kb.management import list_databases

    return list_databases(context, knowledge_base)


@task(effect="read")
def kb_query(
    context: Context,
    database: str,
    entities: list[str] | None = None,
    direction: Literal["children", "parents", "neighbours"] = "children",
    fields: list[str] | None = None,
    where: dict[str, str] | None = None,
    source_format: str | None = None,
    target_format: str | None = None,
    limit: int = 100,
    offset: int = 0,
    knowledge_base: str = "current",
) -> dict[str, Any]:
    """Find the pairs in which entities take part, each with all its evidence.

    Args:
        database: A name from kb_list.
        entities: Identifiers, in any format that the identifier files know; by default all.
        direction: `children` where they are the source, `parents` where they are the target, `neighbours` either.
        fields: The evidence to return; by default all.
        where: Keep only evidence whose fields have these values, or meet comparisons such as `>0.9` and `!=up`.
        source_format: Translate the sources in the result to this format.
        target_format: Translate the targets in the result to this format.
        limit: The most pairs to return.
        offset: Pairs to skip first.
        knowledge_base: As for kb_register.
    """
    from scouthost_entities.kb.query import Page, Question, query

    question = Question(entities, direction, fields, where or {}, source_format, target_format)
    return query(context, knowledge_base, database, question, Page.checked(limit, offset))


@task(effect="read")
def kb_traverse(
    context: Context, rules: list[str], limit: int = 100, offset: int = 0, knowledge_base: str = "current"
) -> dict[str, Any]:
    """Find the paths that satisfy rules over several databases, and the values that their ?variables take.

    Args:
        rules: Each is `SOURCE DATABASE TARGET`, where a side is an identifier or a ?variable, then optionally
            `- Field=value ...`; or `?variable = A,B` to limit a variable. Put what holds a space in double quotes.
            Example: `["TP53 regulates ?gene - Effect=up", "?gene pathways ?pathway"]`.
        limit: The most paths to return, and the most values of each variable.
        offset: Paths to skip first.
        knowledge_base: As for kb_register.
    """
    from scouthost_entities.kb.query import Page
    from scouthost_entities.kb.traverse import traverse

    return traverse(context, knowledge_base, rules, Page.checked(limit, offset))


TASKS: list[Task[..., Any]] = [kb_register, kb_remove, kb_list, kb_query, kb_traverse]
