"""Draws docs/screenshot.svg: the demo's overview, as the real program shows it in tmux."""

import io
import re
import sys
import time
from pathlib import Path

from rich.console import Console
from rich.text import Text

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from lab.terminal import terminal  # noqa: E402

WIDTH, HEIGHT = 110, 30

with terminal(WIDTH, HEIGHT) as screen:
    screen.run("demo", "--theme=dark", before="COLORTERM=truecolor")
    screen.shows("Disks")
    screen.press(*"]]llll")
    screen.shows("row locks")
    time.sleep(1)
    drawn = screen.tmux("capture-pane", "-peN")

console = Console(file=io.StringIO(), width=WIDTH, record=True, color_system="truecolor")
console.print(Text.from_ansi(drawn.rstrip("\n")), no_wrap=True)
svg = re.sub(r"@font-face \{.*?\}", "", console.export_svg(title="dbtop"), flags=re.DOTALL)  # It loads nothing.
svg = svg.replace("<text ", '<text xml:space="preserve" ')
(ROOT / "docs/screenshot.svg").write_text(svg.replace("Fira Code, monospace", "DejaVu Sans Mono, Menlo, monospace"))
