"""Picking a dumper. One that stops threads is never a default or a fallback."""

import re

from ...model.stacks.names import basename
from ...system.procfs import read_text
from ..process.target import Target
from .options import Dumper, SamplerOptions


def default_dumper(target: Target) -> str:
    program = basename(target.executable() or "") or read_text("comm", target.directory)
    return "py-spy" if re.fullmatch(r"(platform-)?python[\d.]*[dmtu]*", program) else "native"


def open_dumper(name: str | None, target: Target, options: SamplerOptions) -> Dumper:
    name = name or default_dumper(target)
    if name == "native":
        from .native.client import NativeDumper

        return NativeDumper(target, options)
    if name == "py-spy":
        from .dumpers.pyspy import PySpyDumper

        return PySpyDumper(target, options)
    from .dumpers.stopping import StoppingDumper

    return StoppingDumper(name, target, options)
