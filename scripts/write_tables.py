"""Writes the manual's tables of causes and thresholds from their declarations."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from dbtop.model.diagnosis.causes.catalogue import CAUSES, THRESHOLDS
from dbtop.model.diagnosis.finding import Tier

DOCS = Path(__file__).parents[1] / "docs"
_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n)(?:\|.*\n)*")


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (f"| {' | '.join(cells)} |".replace("  |", " |") for cells in (titles, *rows))
    return f"{next(lines)}\n{'|---' * len(titles)}|\n" + "".join(f"{line}\n" for line in lines)


def _causes(tier: Tier) -> str:
    causes, rows = [cause for cause in CAUSES if cause.tier == tier], []
    for cause in causes:
        condition = cause.condition
        for key, threshold in cause.thresholds.items():
            condition = condition.replace(f"`{key}`", f"`{key}` ({threshold.default:.10g})", 1)
        rows.append((f"`{cause.name}`", "• " * cause.is_proof + "◦ " * cause.is_else_insight + condition, cause.trap))
    columns = 3 if any(cause.trap for cause in causes) else 2
    return _table(("Name", "Found by", "The trap")[:columns], (row[:columns] for row in rows))


def _thresholds() -> str:
    names: dict[tuple[str, float, str], list[str]] = {}
    for name, thresholds in THRESHOLDS.items():
        for key, threshold in thresholds.items():
            names.setdefault((key, *threshold), []).append(f"`{name}`")
    rows = ((", ".join(own), f"`{key}`", f"{default:.10g}", meaning) for (key, default, meaning), own in names.items())
    return _table(("Under `causes.`", "Key", "Default", "Meaning"), rows)


def rewritten(text: str) -> str:
    return _GENERATED.sub(
        lambda m: m[1] + (_thresholds() if m[2] == "thresholds" else _causes(Tier[m[2].upper()])), text
    )


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(rewritten(page.read_text()))
