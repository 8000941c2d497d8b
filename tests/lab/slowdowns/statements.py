"""Troubles that one statement brings on a mixed application, whose averages hardly move."""

import random

from ..servers import redo_options
from ..shop.traffic import ORDERS_COLUMNS, PRODUCT
from ..wire import Prepared
from .staging import slowdown

ROWS_ROSE = r"examines [^.]*\d(\.\d+)?k rows a call"
NO_INDEX_ADVISED = r"^(?!.*(?:[Aa]dd|[Cc]reate|lack) an index)"
_PAYMENT = "SELECT id, total FROM orders WHERE payment_ref = 'pay{order}'"
_PAYMENT_STATEMENT = "SELECT id, total FROM orders WHERE payment_ref = ?"
_BY_PHONE = "SELECT id, email FROM {} WHERE phone = ?"


def one_statement(cause, statement, says, **more):
    return slowdown(cause, None, statement=statement, says=says, calm_s=20, is_cold_an_insight=True, **more)


def _in_shop(lab, *statements):
    lab.server.sql("USE shop", *statements)


@one_statement(
    "full_scan",
    "SELECT o.id, o.total FROM orders p JOIN orders o USING (customer_id, state) WHERE p.id IN (...)",
    f"{NO_INDEX_ADVISED}.*{ROWS_ROSE}.*ANALYZE TABLE",
)
def flipped_plan(lab):
    lab.serve()
    join = "SELECT o.id, o.total FROM orders p JOIN orders o USING (customer_id, state) WHERE p.id IN ({order}, 0)"
    lab.shop_clients((join,), 6, 1, "web")
    yield
    wrong = "UPDATE mysql.innodb_index_stats SET stat_value = {} WHERE stat_name = 'n_diff_pfx01' AND index_name = {!r}"
    if lab.server.is_mariadb:
        _in_shop(lab, "ANALYZE TABLE orders PERSISTENT FOR COLUMNS () INDEXES (customer_id, state)")
        wrong = "UPDATE mysql.index_stats SET avg_frequency = 150000 / {} WHERE index_name = {!r}"
    _in_shop(lab, wrong.format(1, "customer_id"), wrong.format(150_000, "state"), "FLUSH TABLE orders")
    yield


def _bound_as_number(lab, table, rate):
    clients = lab.shop_clients((Prepared(_BY_PHONE.format(table), ("phone_text",)),), 6, rate, "accounts")
    yield
    clients.steps = (Prepared(_BY_PHONE.format(table), ("phone",)),)
    yield


@one_statement("full_scan", _BY_PHONE.format("customers"), f"{NO_INDEX_ADVISED}.*{ROWS_ROSE}.*(?:type|as a string)")
def conversion(lab):
    """A deploy binds an indexed VARCHAR as an integer."""
    lab.serve()
    yield from _bound_as_number(lab, "customers", 5)


@one_statement("full_scan", _BY_PHONE.format("contacts"), f"{NO_INDEX_ADVISED}.*{ROWS_ROSE}.*(?:type|as a string)")
def large_conversion(lab):
    lab.serve(*redo_options(lab.flavour, 400))
    rows = "SELECT id * 10 + n, email, phone + 100000 * n FROM customers, (SELECT id - 1 AS n FROM ledger LIMIT 10) t"
    table = "CREATE TABLE contacts (id INT PRIMARY KEY, email VARCHAR(60), phone VARCHAR(20))"
    _in_shop(lab, table, f"INSERT INTO contacts {rows}", "ALTER TABLE contacts ADD KEY (phone)")
    yield from _bound_as_number(lab, "contacts", 4)


def index_for_payments(lab):
    """Returns a function that hides it."""
    _in_shop(lab, "ALTER TABLE orders ADD KEY payment_ref (payment_ref)")
    lab.shop_clients((_PAYMENT,), 6, 3, "web")
    hidden = "IGNORED" if lab.server.is_mariadb else "INVISIBLE"
    return lambda: _in_shop(lab, f"ALTER TABLE orders ALTER INDEX payment_ref {hidden}")


@one_statement("full_scan", _PAYMENT_STATEMENT, f"{ROWS_ROSE}.*(hidden|invisible|ignored)", object="shop.orders")
def hidden_index(lab):
    lab.serve()
    hide = index_for_payments(lab)
    yield
    hide()
    yield


def paging(lab):
    """Returns a function that sends a third of the pages far back."""
    page, share = f"SELECT {ORDERS_COLUMNS} FROM `orders` ORDER BY `orders`.`id` LIMIT 20 OFFSET ", [0]
    lab.shop_clients(lambda: (f"{page}{100_000 if random.random() < share[0] else 20}",), 6, 6, "web")
    return lambda: share.insert(0, 1 / 3)


@one_statement("full_scan", ".* ORDER BY orders.id LIMIT [?] OFFSET [?]", f"{NO_INDEX_ADVISED}.*{ROWS_ROSE}.*by key")
def crawler(lab):
    lab.serve()
    crawl = paging(lab)
    yield
    crawl()
    yield


def cached_pages(lab):
    """Returns a function that loses the application's cache."""
    best = "SELECT currency, SUM(total) FROM orders WHERE id > 100000 GROUP BY currency ORDER BY 2 DESC LIMIT 5"
    missing = [0.04]
    lab.shop_clients(lambda: (PRODUCT, *[best] * (random.random() < missing[0])), 8, 4, "web")
    return lambda: missing.insert(0, 1)


@one_statement("more_calls", "SELECT currency, SUM.*", f"{NO_INDEX_ADVISED}.*as often.*cache")
def lost_cache(lab):
    lab.serve()
    lose = cached_pages(lab)
    yield
    lose()
    yield


@one_statement(
    "full_scan", "UPDATE orders SET note = [?] WHERE payment_ref = [?]", f"{ROWS_ROSE}.*locks (all|them all|every)"
)
def webhook(lab):
    """It updates by a column that has no index, and so locks every row."""
    lab.serve()
    yield
    lab.shop_clients(("UPDATE orders SET note = 'paid' WHERE payment_ref = 'pay{order}'",), 2, 4, "jobs")
    lab.watched = lab.shop.checkout
    yield


@one_statement(
    "cpu_saturated", "SELECT COUNT.* FROM orders a JOIN .*", r"analyst@localhost.*onnections \d+, .*KILL QUERY"
)
def long_reports(lab):
    server = lab.serve()
    yield
    for _ in range(12):
        report = "SELECT COUNT(*) FROM orders a JOIN orders b ON a.note < b.carrier"
        server.background(report, connection=server.connect("analyst", database="shop"))
    lab.watched = lab.shop.browsing
    yield
