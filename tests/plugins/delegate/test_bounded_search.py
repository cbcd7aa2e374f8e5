import itertools
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scouthost_delegate import SearchResult, rlm


def search(roots, **changes):
    """By default every root is a solution that scores itself."""
    callbacks = {"expand": lambda _: [], "feasible": lambda _: True, "complete": lambda _: True}
    return rlm.workflow.bounded_search(roots, **callbacks | {"objective": lambda n: (n,), "max_states": 100} | changes)


def test_doubling_up_to_a_bound():
    result = rlm.workflow.bounded_search(
        [1],
        expand=lambda size: [size * 2],
        feasible=lambda size: size <= 16,
        complete=lambda size: size == 16,
        objective=lambda size: (size,),
        max_states=12,
    )
    assert result == SearchResult(state=16, objective=(16,), visited=5, exhausted=True)


def test_depth_is_not_limited_by_the_stack():
    result = search([0], expand=lambda n: [n + 1], complete=lambda n: n == 100_000, max_states=200_000)
    assert (result.state, result.visited, result.exhausted) == (100_000, 100_001, True)


def test_no_candidate_is_drawn_beyond_the_budget():
    numbers = itertools.count()
    assert search(numbers, max_states=3) == SearchResult(2, (2,), 3, False)
    assert next(numbers) == 3
    assert search([1, 2, 3], max_states=3).exhausted is False
    assert search([1, 2, 3], max_states=4).exhausted is True


def test_a_zero_budget_does_not_even_ask_for_an_iterator():
    assert search(object(), max_states=0) == SearchResult(None, None, 0, False)


def test_an_infeasible_state_counts_and_gets_no_other_call():
    result = search([1, 2], feasible=lambda _: False, complete=pytest.fail, expand=pytest.fail, objective=pytest.fail)
    assert result == SearchResult(None, None, 2, True)


def test_comparison_is_exact_across_types_and_ties_go_to_the_first():
    scores = {"a": Decimal("0.3333333333333333333333333333"), "b": Fraction(1, 3), "c": Fraction(2, 6), "d": 0}
    assert search("abcd", objective=lambda key: (scores[key],)).state == "b"
    assert search("ab", objective=lambda _: ()) == SearchResult("a", (), 2, True)


def test_a_callbacks_stop_iteration_is_not_taken_for_the_end():
    with pytest.raises(StopIteration):
        search([1], feasible=lambda _: next(iter(())))


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        *(({"max_states": bad}, ValueError) for bad in (-1, True, 2.0, "3")),
        ({"maximize": 1}, TypeError),
        *(({"objective": lambda _, bad=bad: bad}, TypeError) for bad in ([1], 1, (1.0,), (True,), ("1",))),
        *(({"objective": lambda _, bad=bad: (Decimal(bad),)}, ValueError) for bad in ("NaN", "-Infinity")),
        ({"objective": lambda n: (0,) * n}, ValueError),
    ],
)
def test_refusals(changes, error):
    with pytest.raises(error):
        search([1, 2], **changes)


@given(
    items=st.lists(st.tuples(st.integers(0, 5), st.fractions(-2, 2, max_denominator=2)), max_size=6),
    capacity=st.integers(0, 12),
    budget=st.integers(0, 140),
    maximize=st.booleans(),
)
def test_knapsacks_agree_with_brute_force(items, capacity, budget, maximize):
    def total(choice, column):
        return sum(item[column] for item, taken in zip(items, choice, strict=False) if taken)

    def score(choice):
        return total(choice, 1), -total(choice, 0)

    # Sorted tuples are in depth-first order, and a choice is visited if the one before its last step fits.
    choices = sorted(each for size in range(len(items) + 1) for each in itertools.product((0, 1), repeat=size))
    reachable = [each for each in choices if total(each[:-1], 0) <= capacity]
    solutions = [each for each in reachable[:budget] if len(each) == len(items) and total(each, 0) <= capacity]
    best = (max if maximize else min)(solutions, key=score, default=None)

    assert rlm.workflow.bounded_search(
        [()],
        expand=lambda choice: ((*choice, taken) for taken in (0, 1)),
        feasible=lambda choice: total(choice, 0) <= capacity,
        complete=lambda choice: len(choice) == len(items),
        objective=score,
        max_states=budget,
        maximize=maximize,
    ) == SearchResult(best, None if best is None else score(best), len(reachable[:budget]), len(reachable) < budget)
