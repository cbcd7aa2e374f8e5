"""The statements of a project's modules. Analysing a large package takes seconds, so the facts are kept on disk."""

from __future__ import annotations

import hashlib
import json
import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from scouthost.errors import ParameterError
from scouthost.projects.finder import ModuleFinder, Source
from scouthost.projects.opens import noting_opens
from scouthost.projects.statement import Facts, Imported, Statement
from scouthost.state import CACHE, make_ignored_folder

# Facts that another version of these files found are not used.
_ANALYSIS = ("syntax.py", "host_syntax.py", "text_imports.py", "statement.py")


class ParsedModule:
    """A module's statements, indexed by the names that they bind."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self.statements = statements
        self.imports: dict[str, list[tuple[Statement, Imported]]] = defaultdict(list)
        self.definitions: dict[str, list[Statement]] = defaultdict(list)
        for statement in statements:
            if statement.facts.role == "import":
                for imported in statement.facts.imports:
                    self.imports[imported.name].append((statement, imported))
            else:
                for name in statement.facts.binds:
                    self.definitions[name].append(statement)


class ParsedModules:
    """The modules of one revision, each analysed when it is first asked for.

    Args:
        finder: Where they are found.
        cache_root: The project in whose cache the facts are kept.
    """

    def __init__(self, finder: ModuleFinder, cache_root: Path) -> None:
        self._finder = finder
        self._cache = cache_root / CACHE
        self._modules: dict[str, ParsedModule] = {}
        self._unkept: dict[Path, dict[str, object]] = {}
        with noting_opens(None):
            rules = (Path(__file__).with_name(name).read_bytes() for name in _ANALYSIS)
            self._rules = hashlib.sha256(sys.version.encode() + b"".join(rules)).digest()

    def __getitem__(self, module: str) -> ParsedModule:
        if module not in self._modules:
            source = self._finder.locate(module)
            with noting_opens(None):
                found = self._facts(module, source) if source and source.content else []
            self._modules[module] = ParsedModule([Statement(module, facts) for facts in found])
        return self._modules[module]

    def keep(self) -> None:
        """Store what has been analysed. Only a run does, since looking at a project must leave nothing in it."""
        with suppress(OSError, ParameterError):  # a read-only project only loses the shortcut
            while self._unkept:
                file, content = self._unkept.popitem()
                (make_ignored_folder(self._cache) / "code").mkdir(exist_ok=True)
                partial = file.with_suffix(f".{os.urandom(4).hex()}")
                partial.write_text(json.dumps(content))
                partial.replace(file)

    def _facts(self, module: str, source: Source) -> list[Facts]:
        # One file for each module, so edits do not make the cache grow.
        place = f"{module} {os.path.relpath(source.file or '', self._cache)}"
        file = self._cache / "code" / f"{hashlib.sha256(os.fsencode(place)).hexdigest()[:32]}.json"
        key = hashlib.sha256(self._rules + source.content).hexdigest()
        with suppress(OSError, ValueError, TypeError, KeyError):
            kept = json.loads(file.read_bytes())
            if kept["key"] == key and all(self._finder.owns(name) == owned for name, owned in kept["owned"]):
                return [Facts.from_json(each) for each in kept["facts"]]

        from scouthost.projects.syntax import read_facts

        asked: dict[str, bool] = {}
        package = module if source.is_package else module.rpartition(".")[0]
        facts = read_facts(source.content, package, lambda name: asked.setdefault(name, self._finder.owns(name)))
        self._unkept[file] = {"key": key, "owned": list(asked.items()), "facts": facts}
        return facts
