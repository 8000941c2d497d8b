"""How many of 20 stalls of 0.3 to 0.8 s are seen, and how well each is timed. And the first, of 0.3 s.

hiccups.py [recurring|first]
"""

import sys

from measure import print_table

from lab.builds import MAIN_FLAVOURS
from lab.freezes import KINDS, first_freezes, freezes


def first() -> None:
    rows = ([flavour, *first_freezes(flavour, 0.3, 10).values()] for flavour in MAIN_FLAVOURS)
    print_table("Of ten dbtops on a calm server, those that see one freeze of 0.3 s", ["Server", *KINDS], rows)


def recurring() -> None:
    rows = []
    for kind in KINDS:
        for flavour in MAIN_FLAVOURS:
            pairs, others = freezes(flavour, kind, 20, period_s=3)
            errors = [abs(hiccup["duration_s"] - length) for length, hiccup in pairs if hiccup]
            period = pairs[-1][1] and pairs[-1][1]["period_s"]
            rows.append([kind, flavour, len(errors), f"{max(errors, default=0):.2f} s", f"{period} s", len(others)])
    print_table("Hiccups, one every 3 s", ["By", "Server", "Seen", "Worst error", "Period", "Others"], rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("recurring", "first"):
        {"recurring": recurring, "first": first}[part]()
