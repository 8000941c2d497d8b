"""Stacks merged into a tree from the outermost frame, and laid out as a flame graph."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from .profile import Labels


class Node:
    __slots__ = ("children", "count", "name")

    def __init__(self, name: str) -> None:
        self.name, self.count = name, 0
        self.children: dict[str, Node] = {}

    def sorted_children(self) -> list["Node"]:
        return [self.children[name] for name in sorted(self.children)]


class Box(NamedTuple):
    node: Node
    depth: int
    left: int
    """In samples, from the left edge."""


def flame_tree(counts: Mapping[Labels, int]) -> Node:
    root = Node("all")
    for labels, count in counts.items():
        node = root
        node.count += count
        for name in reversed(labels):
            node = node.children.get(name) or node.children.setdefault(name, Node(name))
            node.count += count
    return root


def boxes(root: Node, smallest: float = 0) -> Iterator[Box]:
    """Parents before children, leaving out those with fewer than `smallest` samples."""
    pending = [Box(root, 0, 0)]
    while pending:
        box = pending.pop()
        yield box
        left = box.left
        for child in box.node.sorted_children():
            if child.count >= smallest:
                pending.append(Box(child, box.depth + 1, left))
            left += child.count
