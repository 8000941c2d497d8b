"""Whether each slow statement of the lab gets its reason, and what its fix gains: reasons [FLAVOUR] [CASE...]"""

import sys
from itertools import groupby

import measure  # noqa: F401

from lab.builds import ALL_FLAVOURS, MAIN_FLAVOURS
from lab.slow_statements import CASES, faults, outcome_of, serving

names = [name for name in CASES if name in sys.argv or CASES[name].application in sys.argv] or list(CASES)
for flavour in [each for each in ALL_FLAVOURS if each in sys.argv] or MAIN_FLAVOURS:
    for application, own in groupby(names, key=lambda name: CASES[name].application):
        with serving(application, flavour) as server:
            for name in own:
                try:
                    outcome = outcome_of(server, name)
                except AssertionError as error:
                    print(f"{flavour} {name}: MISSED {str(error)[:1500]}", flush=True)
                    continue
                verdict = f"WRONG in {', '.join(found)}" if (found := faults(name, outcome)) else "right"
                gain = f"{outcome.rows_before} rows" + f", then {outcome.rows_after}" * bool(outcome.fix)
                print(f"{flavour} {name}: {verdict}; {gain}; {outcome.reason} {outcome.fix or ''}", flush=True)
