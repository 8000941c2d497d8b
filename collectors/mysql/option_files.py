"""my.cnf, read as the mysql client reads it."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...model.errors import DbtopError
from ...system.procfs import list_directory
from ...system.text_files import text_lines

_DEEPEST_INCLUDE = 10
_MOST_FILES = 1000
_LARGEST_FILE = 1 << 20
_BLANKS = " \t\r\n\v\f"
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "s": " ", '"': '"', "'": "'", "\\": "\\"}
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_BEFORE_COMMENT = re.compile(r"""(?:[^#'"]+|'(?:[^'\\]|\\.?)*(?:'|$)|"(?:[^"\\]|\\.?)*(?:"|$))*""")
_INCLUDE = re.compile(r"!\s*(include|includedir)\s+(.+)")


class Option(NamedTuple):
    name: str
    value: str | None
    origin: str

    def __repr__(self) -> str:
        return f"<option {self.name} from {self.origin}>"  # The value may be a password.


class OptionReader:
    def __init__(self, groups: Iterable[str]) -> None:
        self._groups = {group.lower() for group in groups}
        self._files = 0
        self.notes: list[str] = []

    def read(self, path: str, *, required: bool = False, depth: int = 0) -> Iterator[Option]:
        """In file order, which is what decides precedence."""
        self._files += 1
        if self._files > _MOST_FILES:
            raise DbtopError(
                f"{path}: over {_MOST_FILES} option files are included. Remove the loop of !include lines."
            )
        try:
            with open(path, "rb") as stream:
                mode = os.fstat(stream.fileno()).st_mode
                if stat.S_ISREG(mode) and mode & stat.S_IWOTH:
                    self.notes.append(f"{path} is ignored, because anyone can write to it. Run chmod o-w on it.")
                    return
                lines, size = [], 0
                for line in text_lines(stream, path, "surrogateescape"):
                    if (size := size + len(line) + 1) > _LARGEST_FILE:
                        raise DbtopError(f"{path} is over 1 MiB, so it is no option file. Check the path.")
                    lines.append(line)
        except (OSError, ValueError) as error:
            if required:
                reason = error.strerror if isinstance(error, OSError) else "it is not text"
                raise DbtopError(f"Cannot read the option file {path}: {reason}. Check the path.") from None
            return
        yield from self.parse(lines, path, depth)

    def parse(self, lines: Iterable[str], path: str, depth: int = 0) -> Iterator[Option]:
        group = None
        for number, raw in enumerate(lines, 1):
            line, origin = raw.strip(_BLANKS), f"{path}:{number}"
            if not line or line[0] in "#;":
                continue
            if line[0] == "!":
                if (include := _INCLUDE.match(line)) and depth < _DEEPEST_INCLUDE:
                    for included in _files_in(include[2]) if include[1] == "includedir" else [include[2]]:
                        yield from self.read(included, depth=depth + 1)
            elif line[0] == "[":
                if "]" not in line:
                    raise _mistake(origin, "a group's name lacks its `]`")
                group = line[1 : line.index("]")].strip(_BLANKS).lower()
            elif group is None:
                raise _mistake(origin, "an option comes before any group such as [client]")
            elif group in self._groups:
                yield _option(line, origin)


def _files_in(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in sorted(list_directory(folder)) if name.endswith(".cnf")]


def _mistake(origin: str, what: str) -> DbtopError:
    return DbtopError(f"{origin}: {what}. Correct the file, or run with --no-defaults.")


def _option(line: str, origin: str) -> Option:
    kept = _BEFORE_COMMENT.match(line)
    name, has_value, value = (kept[0] if kept else line).partition("=")
    value = value.strip(_BLANKS)
    if len(value) > 1 and value[0] in "'\"" and value[-1] == value[0]:
        value = value[1:-1]
    value = _ESCAPE.sub(lambda escape: _ESCAPES.get(escape[1], escape[0]), value)
    return Option(name.strip(_BLANKS), value if has_value else None, origin)
