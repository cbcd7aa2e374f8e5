"""Recipes as a path kind, with operations, a storage map and a task."""

from collections import Counter
from pathlib import Path
from typing import Any

from scouthost import Context, Operation, ParameterError, PathKind, Resource, StorageMap, Workflow, hookimpl, task

STORE = "recipes"


def parse(text: str) -> Counter[str]:
    grams: Counter[str] = Counter()
    for number, line in enumerate(text.split("\n"), 1):
        amount, _, ingredient = line.strip().partition(" ")
        if amount.isdecimal() and ingredient:
            grams[ingredient.strip()] += int(amount)
        elif amount:
            raise ParameterError(f"Line {number} is not `<grams> <ingredient>`. Write it like `500 flour`.")
    return grams


def validate(recipe: Resource) -> dict[str, Any]:
    try:
        parse(recipe.read_text())
    except ParameterError as error:
        return {"ok": False, "reasons": [str(error)], "warnings": []}
    return {"ok": True, "reasons": [], "warnings": []}


def scale(recipe: Resource, factor: float) -> dict[str, Any]:
    """Multiply every amount of a recipe.

    Args:
        factor: 2 doubles it.
    """
    return recipe.rewrite(lambda text: "".join(f"{round(n * factor)} {name}\n" for name, n in parse(text).items()))


# It reads files that are not among its inputs, so it must not be cached.
@task(effect="read")
def shopping_list(context: Context, recipes: list[str]) -> dict[str, int]:
    """Add up the grams of each ingredient.

    Args:
        recipes: Their names. The project's come first, then the classics.
    """
    maps = context.host.storage_maps(STORE)
    known = {file.stem: file for each in reversed(maps) for file in each.directory.glob("*.txt")}
    if unknown := set(recipes) - set(known):
        raise ParameterError(f"There is no recipe {min(unknown)}. Choose from: {', '.join(sorted(known))}.")
    return dict(sum((parse(known[name].read_text(encoding="utf-8-sig")) for name in recipes), Counter[str]()))


@hookimpl
def scouthost_tasks() -> list[Workflow]:
    return [Workflow("Kitchen", [shopping_list], description="What to buy.")]


@hookimpl
def scouthost_path_kinds() -> list[PathKind]:
    roots = {"tmp": "share/recipes", "project": STORE}
    about = "A recipe: one `<grams> <ingredient>` a line."
    return [
        PathKind(
            name="recipe",
            description=about,
            roots=roots,
            extension=".txt",
            promote_to="project",
            template="500 flour\n",
        )
    ]


@hookimpl
def scouthost_operations() -> list[Operation]:
    return [
        Operation("validate", validate, kinds=["recipe"], access="read"),
        Operation("scale_recipe", scale, kinds=["recipe"]),
    ]


@hookimpl
def scouthost_storage_maps(store: str) -> list[StorageMap]:
    return [StorageMap("classics", Path(__file__).with_name("classics"), writable=False)] if store == STORE else []
