"""False alarms in five minutes of healthy load.

healthy.py [healthy|busy] [FLAVOUR]
"""

import statistics
import sys
from collections import Counter

from measure import print_table

from lab.builds import MAIN_FLAVOURS
from lab.watching import causes, observe_healthy


def main() -> None:
    rows = []
    for name in sys.argv[1:2] or ("healthy", "busy"):
        for flavour in sys.argv[2:] or MAIN_FLAVOURS:
            records = observe_healthy(name, flavour, 300)
            cpu = statistics.median(record["host"]["cpu_pct"] for record in records)
            qps = statistics.median(record["server"]["qps"] or 0 for record in records)
            found = Counter(cause for record in records for cause in causes(record))
            rows.append([name, flavour, f"{qps:.0f}", f"{cpu:.0f}%", len(records), dict(found) or "none"])
            for record in [record for record in records if record["findings"]][:5]:
                print(record["findings"], file=sys.stderr)
    print_table("Healthy load", ["Load", "Server", "Queries/s", "Host CPU", "Ticks", "Findings"], rows)


if __name__ == "__main__":
    main()
