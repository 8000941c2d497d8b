"""A flame graph that grows downwards from the outermost frame, and can be walked and zoomed."""

import zlib
from typing import cast

from ...model.stacks.flame import Node, boxes, flame_tree
from ...model.stacks.groups import flame_counts
from ...model.text import counted
from ..context import RenderContext
from ..lines import Line, cell
from ..targets import link
from . import stacks

Path = tuple[str, ...]


def _tree(context: RenderContext) -> Node:
    return flame_tree(flame_counts(context.stack_rows[0]))


def _along(root: Node, path: Path) -> list[Node]:
    """The root, and as much of the path as this tree has."""
    nodes = [root]
    for name in path:
        if name not in nodes[-1].children:
            break
        nodes.append(nodes[-1].children[name])
    return nodes


def cursor(context: RenderContext) -> Path:
    """Until it is moved, it stands where the trunk that all stacks share ends."""
    if "flame" in context.ui.selected:
        return cast(Path, context.ui.selected["flame"])
    node, path = _tree(context), []
    while len(node.children) == 1:
        (node,) = node.children.values()
        path.append(node.name)
    return tuple(path)


def move(context: RenderContext, across: int, down: int) -> None:
    nodes = _along(_tree(context), cursor(context))
    for _ in range(down):
        if nodes[-1].children:
            nodes.append(max(nodes[-1].sorted_children(), key=lambda node: node.count))
    nodes = nodes[: max(1, len(nodes) + min(0, down))]
    # Sideways from a frame without neighbours, go to the next branch further up.
    for depth in range(len(nodes) - 1, 0, -1) if across else ():
        siblings = nodes[depth - 1].sorted_children()
        if 0 <= (place := siblings.index(nodes[depth]) + across) < len(siblings):
            nodes = [*nodes[:depth], siblings[place]]
            break
    path = context.ui.selected["flame"] = tuple(node.name for node in nodes[1:])
    while path[: len(context.focus.zoom)] != context.focus.zoom:
        context.ui.change(zoom=context.focus.zoom[:-1])


def draw(context: RenderContext) -> list[Line]:
    width, root = context.width, _tree(context)
    lines = [stacks.title(context, width, "Flame graph"), *stacks.preamble(context, width)]
    if not root.count:
        return lines + stacks.idle_line(context.stack_rows[1])
    zoomed, chosen = _along(root, context.focus.zoom), _along(root, cursor(context))
    top, node = zoomed[-1], chosen[-1]
    amount = (
        counted(node.count, "stack") if context.tally and context.tally.sweeps else f"load {context.shown(node.count)}"
    )
    lines.append([(f"{amount}, {node.count / root.count:.0%}  ", "accent"), (node.name, "strong")])
    height, scale = context.height - len(lines), width / top.count
    drawn = list(boxes(top, 0.5 / scale))
    first = max(0, min(len(chosen) - len(zoomed) - 2, max(box.depth for box in drawn) + 1 - height))
    rows: list[list[tuple[int, int, Node]]] = [[] for _ in range(max(0, height))]
    paths = {top: tuple(each.name for each in zoomed[1:])}
    for box in drawn:
        paths |= {child: (*paths[box.node], name) for name, child in box.node.children.items()}
        if 0 <= box.depth - first < height:
            rows[box.depth - first].append(
                (round(box.left * scale), round((box.left + box.node.count) * scale), box.node)
            )
    return lines + [_row(sorted(row, key=lambda box: box[0]), node, paths) for row in rows]


def _row(row: list[tuple[int, int, Node]], chosen: Node, paths: dict[Node, Path]) -> Line:
    line: Line = []
    at = 0
    for left, right, node in row:
        if right > left:
            role = "alarm" if node is chosen else f"flame_{zlib.crc32(node.name.encode()) % 3 + 1}"
            label = f"›{node.name}" if node is chosen else node.name
            text = cell(label if right - left > 3 else "", max(1, right - left - 1))
            line += [(" " * (left - at), ""), *link([(text, role)], "drilling.pick", paths[node])]
            at = left + max(1, right - left - 1)
    return line
