"""Real slow logs, and what pt-query-digest makes of them."""

import json
import subprocess
import time

from .needs import tool
from .servers import Server
from .shop.traffic import open_shop


def written(flavour, path, seconds, *options, scale=1.0):
    """Every call of the shop, with a scan, a wait for a row, an error and a text over several lines."""
    logging = ("--slow-query-log", "--long-query-time=0", f"--slow-query-log-file={path}", *options)
    with Server(flavour, *logging, has_shop=True) as server, open_shop(server, scale) as shop:
        shop.clients(
            ("SELECT id, total\n  FROM orders -- it's slow\n  WHERE payment_ref = 'pay{order};'",), 1, 4, "jobs"
        )
        shop.clients(("SELECT nothing FROM ledger",), 1, 4, "jobs")
        shop.clients(("BEGIN", "UPDATE ledger SET amount = {n} WHERE id = 1", 0.05, "COMMIT"), 2, 20, "jobs")
        shop.clients(("SELECT k FROM sbtest1 WHERE id = {id}",), 1, 20, "root", database="sbtest", reconnects=True)
        time.sleep(seconds)
        server.sql("SET GLOBAL slow_query_log = OFF")
    return path


def digested(*paths):
    """Its report as JSON, with every class."""
    command = [tool("pt-query-digest"), "--no-version-check", "--limit=100%", "--output=json", *paths]
    return json.loads(subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL).stdout)
