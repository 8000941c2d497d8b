"""What each query that dbtop knows costs a bystander, by the length of a row lock's queue.

queries.py [FLAVOUR ...]
"""

import statistics
import sys
import time

from measure import PILE_UP_FLAVOURS, PILE_UP_SIZES, print_table

from dbtop.collectors.mysql import lock_waits, process_list, sessions, status, transactions
from dbtop.importers.innodb_status import INNODB_STATUS
from lab.pileups import RowLockQueue, bystander, roomy_server
from lab.servers import run_sql

_LONGEST_S = 15.0


def queries(server, connection) -> dict[str, str]:
    found = {
        "None": "DO SLEEP(0.05)",
        "Status": status.COUNTERS_QUERY,
        "Variables": status.VARIABLES_QUERY,
        "`SHOW PROCESSLIST`": "SHOW PROCESSLIST",
        "InnoDB status": INNODB_STATUS,
        "`INNODB_TRX`": transactions.TRANSACTIONS,
    }
    if server.is_mariadb:
        found["`PROCESSLIST`"] = sessions.THREAD_IDS
    else:
        found["`threads`"] = process_list.THREADS.format("TRUE")
    if server.is_mariadb or server.flavour == "mysql-5.7":
        return found | {"`INNODB_LOCK_WAITS`": lock_waits.INNODB_LOCK_WAITS}
    ((head,),) = run_sql(
        connection, "SELECT MIN(trx_id) FROM information_schema.INNODB_TRX WHERE trx_state = 'LOCK WAIT'"
    )
    waits = lock_waits.DATA_LOCK_WAITS
    return found | {
        "`metadata_locks`": sessions.METADATA_LOCKS,
        "`data_lock_waits`, first waiter": f"{waits} WHERE REQUESTING_ENGINE_TRANSACTION_ID = {head}",
        "`data_lock_waits`, whole": f"SELECT COUNT(*) FROM ({waits}) AS waits",
    }


def costs(flavour: str, unrelated: int) -> dict[str, list[float]]:
    """The median of three longest waits, for each query and size."""
    table: dict[str, list[float]] = {}
    with roomy_server(flavour) as server, server.connect() as connection:
        queue = RowLockQueue(server, PILE_UP_SIZES[-1], unrelated)
        with bystander(server) as watched:
            for size in PILE_UP_SIZES:
                queue.grow(size)
                for name, query in queries(server, connection).items():
                    row = table.setdefault(name, [])
                    last = PILE_UP_SIZES[len(row) - 1]
                    if row and row[-1] > 0.06 and row[-1] * (size / last) ** 3 > _LONGEST_S and "status" not in name:
                        continue  # It grows with the cube, and would take minutes.
                    waits: list[float] = []
                    while len(waits) < 3 and sum(waits) < 1:
                        time.sleep(0.15)  # InnoDB answers from a cache for 0.1 s.
                        watched.longest_wait_s()
                        run_sql(connection, query)
                        waits.append(watched.longest_wait_s())
                    row.append(statistics.median(waits))
    return table


def main() -> None:
    for flavour in sys.argv[1:] or PILE_UP_FLAVOURS:
        alone, beside = costs(flavour, 0), costs(flavour, 40)
        rows = [
            [name, *(f"{a * 1000:.0f} / {b * 1000:.0f}" for a, b in zip(alone[name], beside[name], strict=False))]
            for name in alone
        ]
        title = f"{flavour}: a bystander's longest wait in ms, without / with 40 unrelated transactions"
        print_table(title, ["Query", *map(str, PILE_UP_SIZES)], rows)


if __name__ == "__main__":
    main()
