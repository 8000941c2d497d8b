"""A flame graph as one SVG file that loads nothing else."""

import zlib
from collections.abc import Iterator
from importlib.resources import files

from ..model.stacks.flame import Box, boxes, flame_tree
from ..model.stacks.profile import Profile
from .markup import escaped

_WIDTH, _MARGIN, _ROW, _HEADING = 1200, 10, 17, 46
_CHARACTER = 7.3
_INNER = _WIDTH - 2 * _MARGIN
_NARROWEST, _MOST_INLINE = 0.1, 2000


def svg_lines(profile: Profile) -> Iterator[str]:
    root = flame_tree(profile.counts)
    drawn = list(boxes(root, _NARROWEST * max(root.count, 1) / _INNER))
    height = _HEADING + _ROW * (max(box.depth for box in drawn) + 1) + _MARGIN
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" viewBox="0 0 {_WIDTH} {height}" '
        'font-family="monospace" font-size="12">\n<rect width="100%" height="100%" fill="#fdfaf5"/>\n'
        f'<text x="{_MARGIN}" y="24" font-size="16">dbtop: {root.count} {profile.unit}</text>\n'
        f'<text x="{_WIDTH - _MARGIN}" y="24" text-anchor="end">Click a frame to zoom. Press / to search.</text>\n'
    )
    yield from _frames(drawn, height, profile.unit)
    yield f"<script><![CDATA[\n{files('dbtop.export').joinpath('flame.js').read_text()}]]></script>\n</svg>\n"


def inline_svg(profile: Profile) -> str:
    """For a page of HTML: without a script, and with only its widest frames."""
    root = flame_tree(profile.counts)
    drawn = sorted(boxes(root, max(root.count, 1) / _INNER), key=lambda box: (-box.node.count, box.depth))[
        :_MOST_INLINE
    ]
    height = _ROW * (max(box.depth for box in drawn) + 1) + _MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" role="img" aria-label="Flame graph" '
        f'font-family="monospace" font-size="12">{"".join(_frames(drawn, height, profile.unit))}</svg>'
    )


def _frames(drawn: list[Box], height: int, unit: str) -> Iterator[str]:
    """The first is the root."""
    total = max(drawn[0].node.count, 1)
    scale = _INNER / total
    for node, depth, left in drawn:
        x, y, width = _MARGIN + left * scale, height - _MARGIN - _ROW * (depth + 1), node.count * scale
        yield (
            f'<g data-left="{left}" data-count="{node.count}" data-depth="{depth}" data-name="{escaped(node.name)}">'
            f"<title>{escaped(node.name)} ({node.count} {unit}, {node.count / total:.1%})</title>"
            f'<rect x="{x:.2f}" y="{y}" width="{width:.2f}" height="{_ROW - 1}" rx="2" fill="{_colour(node.name)}"/>'
            f'<text x="{x + 3:.2f}" y="{y + 12}">{escaped(_fitted(node.name, width))}</text></g>\n'
        )


def _fitted(name: str, width: float) -> str:
    room = int((width - 4) / _CHARACTER)
    return name if len(name) <= room else name[: room - 2] + ".." if room > 3 else ""


def _colour(name: str) -> str:
    shade = zlib.crc32(name.encode())
    return f"#{225 + shade % 30:02x}{120 + (shade >> 8) % 100:02x}{50 + (shade >> 16) % 50:02x}"
