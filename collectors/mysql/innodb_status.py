"""The LOG section of SHOW ENGINE INNODB STATUS."""

import re

from ...model.redo.limits import CLASSIC, MARIADB, MYSQL_8, RESIZABLE
from ...model.sample import LogSection

_HEADING = re.compile(r"^[ \t>]*-{3,}[ \t]*\n[ \t>]*LOG[ \t]*\n[ \t>]*-{3,}[ \t]*$", re.MULTILINE)
_NEXT_HEADING = re.compile(r"^[ \t>]*-{4,}", re.MULTILINE)
# Old servers print an LSN as two 32-bit words.
_FIGURE = re.compile(r"^[ \t>|]*([A-Z][A-Za-z ]*[a-z])[ \t]+(\d{1,20})(?:[ \t]+(\d{1,10}))?[ \t|]*$", re.MULTILINE)


def parse_log_section(status: str) -> LogSection | None:
    """The text quotes users' queries, which can imitate a section. The real one comes after them all."""
    headings = list(_HEADING.finditer(status))
    section = _NEXT_HEADING.split(status[headings[-1].end() :], maxsplit=1)[0] if headings else status
    figures = {
        " ".join(name.split()): (int(first) << 32) + int(second) if second else int(first)
        for name, first, second in _FIGURE.findall(section)
    }
    if "Log sequence number" not in figures or "Last checkpoint at" not in figures:
        return None
    return LogSection(
        figures["Log sequence number"],
        figures["Last checkpoint at"],
        figures.get("Pages flushed up to"),
        figures.get("Max checkpoint age"),
        figures.get("Log capacity used") or figures.get("Log capacity"),
        _family(section, figures),
    )


def _family(section: str, figures: dict[str, int]) -> str:
    if "Log capacity" in figures or "Log minimum file id" in section:
        return RESIZABLE
    if "Log buffer assigned up to" in figures or "Modified age no less than" in figures:
        return MYSQL_8
    is_bare = "Pages flushed up to" in figures and "log i/o's done" not in section and len(figures) == 4
    return MARIADB if is_bare else CLASSIC
