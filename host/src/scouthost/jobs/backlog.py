"""Which jobs of a run can start, given those that have ended."""

from __future__ import annotations

import heapq
from collections.abc import Sequence

from scouthost.jobs.node import Node
from scouthost.jobs.outcome import Outcome


class Backlog:
    """The jobs of a graph that do not replay.

    Args:
        nodes: Each comes after those that it uses, so the requested job is the last.

    Attributes:
        essential: The jobs whose failure is the run's, since no dependency on the way to them allows it.
        blocked: The jobs that cannot run, each with the failure that keeps it from doing so.
        ended: How many have ended so far.
    """

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = nodes
        self.essential = set(nodes[-1:])
        self.blocked: dict[Node, Outcome] = {}
        self.ended = 0
        self._positions = {node: position for position, node in enumerate(nodes)}
        self._unmet = dict.fromkeys(nodes, 0)
        # For each job, those that wait for it, and whether each allows it to fail.
        self._waiting: dict[Node, list[tuple[Node, bool]]] = {node: [] for node in nodes}
        # A heap of positions, so that jobs start in the order in which they were declared.
        self._ready: list[int] = []

        for node in reversed(nodes):
            for edge in node.edges:
                if edge.node not in self._waiting:  # it replays
                    continue
                self._waiting[edge.node].append((node, edge.may_fail))
                self._unmet[node] += 1
                if node in self.essential and not edge.may_fail:
                    self.essential.add(edge.node)
            if not self._unmet[node]:
                self.put_ready(node)

    def take_ready(self) -> Node | None:
        """Return the next job whose dependencies have all ended, or None if there is none yet."""
        return self.nodes[heapq.heappop(self._ready)] if self._ready else None

    def put_ready(self, node: Node) -> None:
        heapq.heappush(self._ready, self._positions[node])

    def end(self, node: Node, outcome: Outcome) -> None:
        """Let those that waited for a job go on. Its failure passes upward, until a dependency allows it."""
        self.ended += 1
        for user, may_fail in self._waiting[node]:
            if outcome.failed and not may_fail:
                self.blocked.setdefault(user, outcome)
            self._unmet[user] -= 1
            if not self._unmet[user]:
                self.put_ready(user)
