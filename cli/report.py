"""`dbtop report`: Markdown to paste into a ticket."""

import math
import sys

from ..export.report import report_lines
from ..feed.cursor import stretch
from ..model.errors import DbtopError
from ..model.incidents import Summary
from .arguments import Parser
from .messages import Progress
from .sources import add_source_flags, open_path, say_damage

_EXAMPLES = """\
  dbtop report night.dbtop > incident.md
  dbtop report night.dbtop --from 03:00 --to 03:30
"""


def run(arguments: list[str]) -> int:
    parser = Parser("report", "Write the timeline, findings, marks, figures and top stacks of a recording.", _EXAMPLES)
    add_source_flags(parser)
    parser.add_argument("--keep-literals", action="store_true", help="keep SQL literals, if the recording has them")
    options = parser.parse_args(arguments)
    reader, marks = open_path(options)
    summary, progress, span = Summary(), Progress(), reader.span()
    for stepped in stretch(reader, options.start, options.end):
        summary.add(stepped)
        if span and not summary.ticks % 1000:
            progress.show(int(stepped.tick.time - span.start), int(span.end - span.start), "reading")
    progress.clear()
    say_damage(reader)
    if summary.first is None:
        raise DbtopError(f"{reader.name} holds no ticks to report on. Record for longer, or widen --from and --to.")
    start, end = options.start or -math.inf, options.end or math.inf
    within = [mark for mark in marks.read() if start <= mark.time <= end] if marks else []
    sys.stdout.writelines(report_lines(summary, within, keep_literals=options.keep_literals))
    return 0
