"""A flame graph as one SVG file that loads nothing else."""

import zlib
from collections.abc import Iterator
from html import escape
from importlib.resources import files

from ..model.stacks.flame import boxes, flame_tree
from ..model.stacks.profile import Profile

_WIDTH, _MARGIN, _ROW, _HEADING = 1200, 10, 17, 46
_CHARACTER = 7.3
_NARROWEST = 0.1


def svg_lines(profile: Profile) -> Iterator[str]:
    root = flame_tree(profile.counts)
    total = max(root.count, 1)
    scale = (_WIDTH - 2 * _MARGIN) / total
    drawn = list(boxes(root, _NARROWEST / scale))
    height = _HEADING + _ROW * (max(box.depth for box in drawn) + 1) + _MARGIN
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" viewBox="0 0 {_WIDTH} {height}" '
        'font-family="monospace" font-size="12">\n<rect width="100%" height="100%" fill="#fdfaf5"/>\n'
        f'<text x="{_MARGIN}" y="24" font-size="16">dbtop: {root.count} {profile.unit}</text>\n'
        f'<text x="{_WIDTH - _MARGIN}" y="24" text-anchor="end">Click a frame to zoom. Press / to search.</text>\n'
    )
    for node, depth, left in drawn:
        x, y, width = _MARGIN + left * scale, height - _MARGIN - _ROW * (depth + 1), node.count * scale
        yield (
            f'<g data-left="{left}" data-count="{node.count}" data-depth="{depth}" data-name="{escape(node.name)}">'
            f"<title>{escape(node.name)} ({node.count} {profile.unit}, {node.count / total:.1%})</title>"
            f'<rect x="{x:.2f}" y="{y}" width="{width:.2f}" height="{_ROW - 1}" rx="2" fill="{_colour(node.name)}"/>'
            f'<text x="{x + 3:.2f}" y="{y + 12}">{escape(_fitted(node.name, width))}</text></g>\n'
        )
    yield f"<script><![CDATA[\n{files('dbtop.export').joinpath('flame.js').read_text()}]]></script>\n</svg>\n"


def _fitted(name: str, width: float) -> str:
    room = int((width - 4) / _CHARACTER)
    return name if len(name) <= room else name[: room - 2] + ".." if room > 3 else ""


def _colour(name: str) -> str:
    shade = zlib.crc32(name.encode())
    return f"#{225 + shade % 30:02x}{120 + (shade >> 8) % 100:02x}{50 + (shade >> 16) % 50:02x}"
