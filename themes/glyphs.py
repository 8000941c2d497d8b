"""The characters that the screen draws with, and their stand-ins for a terminal that is not UTF-8."""

RISING = " ▁▂▃▄▅▆▇█"
WIDENING = " ▏▎▍▌▋▊▉█"
DARKENING = " ░▒▓█"
PATTERNS = "█▓▒░▚≡:"
"""Those of a stacked chart. The last is for all the rest."""
CORES = "┄"

_ASCII = str.maketrans(
    dict(zip(RISING, " __,-==##", strict=True))
    | dict(zip(WIDENING, "  |||####", strict=True))
    | {
        "░": ".",
        "▒": "+",
        "▓": "*",
        "─": "-",
        "━": "=",
        "│": "|",
        "×": "x",
        "–": "-",
        "›": ">",
        "…": "~",
        "●": "*",
        "◆": "M",
        "·": ".",
        "▚": "%",
        "≡": "@",
        "┄": "-",
        "┤": "+",
        "└": "`",
        "▲": "^",
        "▼": "v",
    }
)


def to_ascii(text: str) -> str:
    return text if text.isascii() else text.translate(_ASCII).encode("ascii", "replace").decode()
