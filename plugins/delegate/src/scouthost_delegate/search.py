"""A depth-first search within a limit on the states that it visits."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Generic, TypeVar

State = TypeVar("State")
if TYPE_CHECKING:  # a sandboxed session loads this file too, in the project's Python, which may be old
    Objective = tuple[int | Decimal | Fraction, ...]


@dataclass(frozen=True)
class SearchResult(Generic[State]):
    """What a search found.

    Attributes:
        state: The best feasible, complete state; of equals, the first. None if there was none.
        objective: Its objective. None means that there was none, even where None is a valid state.
        visited: How many candidates were looked at, infeasible ones included.
        exhausted: Whether the search is known to have ended before the limit. Only then is `state` the optimum, and
            only of the space that the callbacks define.
    """

    state: State | None
    objective: Objective | None
    visited: int
    exhausted: bool


def bounded_search(
    initial: Iterable[State],
    *,
    expand: Callable[[State], Iterable[State]],
    feasible: Callable[[State], object],
    complete: Callable[[State], object],
    objective: Callable[[State], Objective],
    max_states: int,
    maximize: bool = True,
) -> SearchResult[State]:
    """Search lazily and depth first for the best complete state. Memory grows with the depth only.

    States are not compared, so one that is reached twice is visited twice. A callback's exception passes through.

    Args:
        initial: The roots; `[root]` for one.
        expand: The successors of a feasible state that is not complete. They are drawn one at a time.
        feasible: Asked first. False prunes the state and all below it.
        complete: Whether a state is a solution, which is scored and not expanded.
        objective: A tuple, always of one length, of `int`, finite `Decimal` or `Fraction`. Tuples are compared
            exactly, in order. That does not undo rounding done while computing them.
        max_states: The most candidates to visit. It does not bound the time that callbacks take. At the limit no
            further candidate is drawn, so `exhausted` is False even if there is none.
        maximize: False seeks the lowest objective.
    """
    if type(max_states) is not int or max_states < 0:
        raise ValueError(f"max_states must be a whole number of 0 or more, not {max_states!r}.")
    if type(maximize) is not bool:
        raise TypeError(f"maximize must be True or False, not {maximize!r}.")
    best_state: State | None = None
    best: Objective | None = None
    visited = 0
    levels = [iter(initial)] if max_states else []
    while levels and visited < max_states:
        try:
            state = next(levels[-1])
        except StopIteration:
            levels.pop()
            continue
        visited += 1
        if not feasible(state):
            continue
        if complete(state):
            score = _checked(objective(state), best)
            if best is None or (score > best if maximize else score < best):
                best_state, best = state, score
        elif visited < max_states:
            levels.append(iter(expand(state)))
    return SearchResult(best_state, best, visited, visited < max_states)


def _checked(score: Objective, earlier: Objective | None) -> Objective:
    if not isinstance(score, tuple):
        raise TypeError(f"objective must return a tuple, such as (value,), not a {type(score).__name__}.")
    for index, value in enumerate(score):
        if type(value) not in (int, Decimal, Fraction):
            raise TypeError(f"objective[{index}] is a {type(value).__name__}. Use int, Decimal or Fraction.")
        if isinstance(value, Decimal) and not value.is_finite():
            raise ValueError(f"objective[{index}] is {value}. Use a finite number.")
    if earlier is not None and len(score) != len(earlier):
        raise ValueError(f"objective gave {len(earlier)} values and then {len(score)}. Keep to one length.")
    return tuple(score)
