"""The wait graph as a tree of connections, roots first."""

from collections.abc import Iterator
from typing import NamedTuple

from .facts import Facts
from .wait_graph import Node


class Branch(NamedTuple):
    node: Node
    behind: list["Branch"]
    """Those that hold up most come first."""
    size: int
    """How many wait behind it, directly or not."""

    def holders(self) -> Iterator["Branch"]:
        """Itself and all below it that others wait for, the nearest first."""
        layer = [self]
        while layer:
            yield from layer
            layer = [child for branch in layer for child in branch.behind if child.size]


def blocking_tree(facts: Facts) -> list[Branch]:
    """A waiter stands once, under the most senior of the roots that hold it up, and as near to that as it can."""
    graph, roster = facts.wait_graph, facts.roster

    def is_shown(node: Node) -> bool:
        return isinstance(node, int) or facts.thread_waits.name(node) is not None

    roots = [node for node in graph.ends(graph.waiters) if is_shown(node)]
    roots.sort(key=lambda node: (-roster.age_s(node), node) if isinstance(node, int) else (1, 0))
    behind = graph.spanning_tree(roots, is_shown)
    branches: dict[Node, Branch] = {}
    for node in reversed(behind):  # A queue can be deeper than Python's stack.
        children = sorted((branches[child] for child in behind[node]), key=lambda branch: -branch.size)
        branches[node] = Branch(node, children, sum(1 + child.size for child in children))
    return sorted((branches[root] for root in roots if branches[root].size), key=lambda branch: -branch.size)
