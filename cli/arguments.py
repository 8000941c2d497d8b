"""What the commands' argument parsers share."""

import argparse
import math
import re
import sys
from collections.abc import Callable
from typing import NoReturn

from .. import __version__
from ..model.errors import UsageError

COMMANDS = ("profile", "pmp", "record", "replay", "report", "doctor", "demo")
_LARGEST = 2**62  # SQLite and MessagePack count in 64 bits.
_PASSWORD_FLAG = re.compile(r"-[A-Za-z]{0,8}p|--(loose[-_])?password")


class Parser(argparse.ArgumentParser):
    """`-h` is left free, since the mysql client uses it for the host."""

    def __init__(self, command: str, description: str, examples: str, *, short_help: bool = True) -> None:
        super().__init__(
            prog=f"dbtop {command}".strip(),
            description=description,
            epilog=f"examples:\n{examples}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            add_help=False,
            allow_abbrev=False,
        )
        self.add_argument(*(["-h"] if short_help else []), "--help", action="help", help="show this help")
        self.add_argument("--version", action="version", version=f"dbtop {__version__}", help="show the version")

    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized arguments"):
            message = self._explain(message.split()[2].partition("=")[0])
        raise UsageError(f"{message}. See `{self.prog} --help`.")

    def _explain(self, stray: str) -> str:
        if self.prog != "dbtop pmp" and any(map(_PASSWORD_FLAG.fullmatch, sys.argv)):
            return "unexpected argument. A password goes right after -p, without a space"  # It may be the stray word.
        if stray.startswith("-"):
            return f"unknown option {stray if stray.startswith('--') else stray[:2]}"
        if self.prog == "dbtop":
            return f"unexpected {stray!r}. A command ({', '.join(COMMANDS)}) goes first"
        return f"unexpected {stray!r}"


def whole_number(least: int, most: int = _LARGEST) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"-?[0-9]{1,19}", text) or not least <= int(text) <= most:
            bounds = f"from {least} to {most}" if most < _LARGEST else f"of at least {least}"
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number {bounds}")
        return int(text)

    return parse


def real_number(least: float, most: float = 1e6) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            raise argparse.ArgumentTypeError(f"{text!r} is not a number from {least:g} to {most:g}")
        return value

    return parse


def _quantity(units: dict[str, int], example: str) -> Callable[[str], int]:
    def parse(text: str) -> int:
        match = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?) ?([a-z]*)", text.lower())
        if not match or match[2] not in units:
            raise argparse.ArgumentTypeError(f"{text!r} is not {example}")
        if (value := int(float(match[1]) * units[match[2]])) > _LARGEST:
            raise argparse.ArgumentTypeError(f"{text!r} is too large. Give {example}")
        return value

    return parse


byte_size = _quantity(
    {"": 1, "b": 1} | {unit + end: 1024 ** (n + 1) for n, unit in enumerate("kmgt") for end in ("", "b", "ib")},
    "a size such as 512M or 2G",
)
time_span = _quantity(
    {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}, "a length of time such as 90s, 15m, 12h or 7d"
)


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a regular expression ({error})") from None


def add_baseline_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--baseline",
        type=_baseline,
        action="append",
        default=[],
        metavar="DEVICE=READ_MS[,WRITE_MS]",
        help="a device's unloaded latency, instead of the learned one",
    )


def _baseline(text: str) -> tuple[str, tuple[float | None, float | None]]:
    name, _, values = text.partition("=")
    read, _, write = values.partition(",")
    if not name or not (read or write):
        raise argparse.ArgumentTypeError(f"{text!r} is not like nvme0n1=0.13 or sda=0.2,0.5")
    latency = real_number(0.001, 10_000)
    return name.removeprefix("/dev/").removeprefix("mapper/"), (
        latency(read) if read else None,
        latency(write) if write else None,
    )
