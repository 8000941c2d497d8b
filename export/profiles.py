"""Aggregated stacks as text: pt-pmp's rows, folded stacks and speedscope's format."""

import json
from collections.abc import Iterator

from ..model.stacks.profile import Profile


def pmp_lines(profile: Profile) -> Iterator[str]:
    return (f"{count:7d} {','.join(labels)}\n" for labels, count in profile.rows())


def folded_lines(profile: Profile) -> Iterator[str]:
    for labels, count in profile.rows():
        yield f"{';'.join(label.replace(';', ':') for label in reversed(labels))} {count}\n"


def speedscope_lines(profile: Profile) -> Iterator[str]:
    rows = profile.rows()
    frames: dict[str, int] = {}
    samples = [[frames.setdefault(label, len(frames)) for label in reversed(labels)] for labels, _ in rows]
    sampled = {
        "type": "sampled",
        "name": "threads",
        "unit": "milliseconds" if profile.unit == "ms" else "none",
        "startValue": 0,
        "endValue": profile.counts.total(),
        "samples": samples,
        "weights": [count for _, count in rows],
    }
    document = {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": "dbtop",
        "shared": {"frames": [{"name": name} for name in frames]},
        "profiles": [sampled],
    }
    yield json.dumps(document) + "\n"


def profile_lines(profile: Profile, form: str) -> Iterator[str]:
    if form == "svg":
        from .flame_svg import svg_lines

        return svg_lines(profile)
    return {"pmp": pmp_lines, "folded": folded_lines, "speedscope": speedscope_lines}[form](profile)
