"""Slow statements with their known reasons, on the shop, TPC-C and WordPress."""

import contextlib
import random
import re
import time
from collections.abc import Callable
from typing import NamedTuple

from .needs import until
from .outside import tpcc, wordpress
from .programs import records
from .servers import Server, run_sql
from .shop.schema import columns
from .shop.traffic import open_shop, values
from .watching import watching
from .wire import Prepared


class Case(NamedTuple):
    kind: str
    """The right `reason_kind`."""
    sql: str
    """One call. The shop's clients send it, and TPC-C sends its like. For WordPress, a pattern that finds it."""
    says: str
    """What the reason must hold."""
    has_fix: bool = False
    before: tuple[str, ...] = ()
    """`{hide}` and `{show}` are the flavour's words."""
    undo: tuple[str, ...] = ()
    change: Callable | None = None
    """For a reason that only a dbtop can know which saw the time before. It takes the server."""
    sent: object = None
    """What the shop's clients send, if not `sql`. For WordPress, the PHP that each page runs."""
    application: str = "shop"


def _altered(table, change, back):
    return {"before": (f"ALTER TABLE {table} {change}",), "undo": (f"ALTER TABLE {table} {back}",)}


def _copy(name, select, *changes):
    before = (f"CREATE TABLE {name} {select}", *(f"ALTER TABLE {name} {each}" for each in changes))
    return {"before": (*before, f"ANALYZE TABLE {name}"), "undo": (f"DROP TABLE {name}",)}


def _mislead(server):
    """The statistics then say that all orders are of one customer, and that each has a state of its own."""
    wrong = "UPDATE mysql.innodb_index_stats SET stat_value = {} WHERE stat_name = 'n_diff_pfx01' AND index_name = {!r}"
    if server.is_mariadb:
        server.sql("ANALYZE TABLE shop.orders PERSISTENT FOR COLUMNS () INDEXES (customer_id, state)")
        wrong = "UPDATE mysql.index_stats SET avg_frequency = 150000 / {} WHERE index_name = {!r}"
    server.sql(wrong.format(1, "customer_id"), wrong.format(150_000, "state"), "FLUSH TABLE shop.orders")


def _dropping(table, index):
    return lambda server: server.sql(f"ALTER TABLE {table} DROP INDEX {index}")


_ORDERS = f"SELECT {columns('orders')} FROM `orders`"
_SELF_JOIN = "SELECT o.id, o.total FROM orders p JOIN orders o USING (customer_id, state) WHERE p.id IN ({order}, 0)"
_SHOP = {
    "condition": Case("no_index", f"{_ORDERS} WHERE `orders`.`payment_ref` = 'pay{{order}}'", "payment_ref", True),
    "two_columns": Case(
        "no_index",
        "SELECT id, total FROM orders WHERE state = 'paid' AND product_id = {product}",
        "product_id",
        True,
    ),
    "equal_then_range": Case(
        "no_index",
        "SELECT id FROM orders WHERE created_at > '2026-01-02' AND product_id = {product}",
        r"\(product_id, created_at\)",
        True,
    ),
    "order": Case("no_index", "SELECT id, total FROM orders ORDER BY created_at DESC LIMIT 10", "order", True),
    "condition_and_order": Case(
        "no_index",
        "SELECT id, total FROM orders WHERE state = 'paid' ORDER BY updated_at LIMIT 10",
        r"\(state, updated_at\)",
        True,
    ),
    "join": Case(
        "no_index",
        "SELECT p.name, o.total FROM products p JOIN orders o ON o.product_id = p.id WHERE p.id = {product}",
        "orders.*product_id",
        True,
    ),
    "dependent_subquery": Case(
        "no_index",
        "SELECT name, (SELECT MAX(total) FROM orders WHERE product_id = p.id) FROM products p WHERE id = {product}",
        "orders.*product_id",
        True,
    ),
    "anti_join": Case(
        "no_index",
        "SELECT p.id FROM products p LEFT JOIN orders o ON o.product_id = p.id WHERE p.id = {product} AND o.id IS NULL",
        "orders.*product_id",
        True,
    ),
    "job_queue": Case(
        "no_index",
        "SELECT id FROM jobs2 WHERE queue = 'q' AND reserved IS NULL AND due <= {order} ORDER BY id LIMIT 1",
        "jobs2.*reserved",
        True,
        **_copy(
            "jobs2",
            "(PRIMARY KEY (id), KEY (queue)) SELECT id, 'q' AS queue, IF(id % 140000 = 0, NULL, id) AS reserved, "
            "0 AS due FROM orders",
        ),
    ),
    "derived_table": Case(
        "no_index",
        "SELECT id FROM (SELECT id, ROW_NUMBER() OVER (ORDER BY total) n FROM orders WHERE product_id = {product}) t "
        "WHERE n = 1",
        "orders.*product_id",
        True,
    ),
    "update": Case("no_index", "UPDATE ledger2 SET amount = 2 WHERE ref = 'pay{order}'", "ref", True,
                   **_copy("ledger2", "(PRIMARY KEY (id)) SELECT id, total AS amount, payment_ref AS ref FROM orders")),
    "long_orm_text": Case(
        "no_index",
        f"SELECT {columns('products', aliased=True)} FROM `products` WHERE `products`.`price` = {{category}} LIMIT 50",
        "price",
        True,
    ),
    "prepared": Case(
        "no_index",
        "SELECT id, note FROM orders WHERE product_id = {product}",
        "product_id",
        True,
        sent=Prepared("SELECT id, note FROM orders WHERE product_id = ?", ("product",)),
    ),
    "hidden_index": Case(
        "hidden_index",
        "SELECT id, city FROM customers WHERE phone = '{phone}'",
        "phone.*(invisible|ignored)",
        True,
        **_altered("customers", "ALTER INDEX phone {hide}", "ALTER INDEX phone {show}"),
    ),
    "dropped_index": Case(
        "dropped_index",
        "SELECT id, street FROM customers WHERE phone = '{phone}'",
        "phone.*was dropped",
        True,
        undo=("ALTER TABLE customers ADD KEY phone (phone)",),
        change=_dropping("shop.customers", "phone"),
    ),
    "other_plan": Case(
        "changed_plan", _SELF_JOIN, "o by state.*o by customer_id|statistics mislead", True, change=_mislead
    ),
    "stale_statistics": Case("stale_statistics", _SELF_JOIN.replace("o.total", "o.note"), "stale|statistics", True),
    "conversion": Case("conversion", "SELECT id, email FROM customers WHERE phone = {phone}", "phone is varchar"),
    "bound_conversion": Case(
        "conversion",
        "SELECT id, segment FROM customers WHERE phone = {phone}",
        "phone is varchar",
        sent=Prepared("SELECT id, segment FROM customers WHERE phone = ?", ("phone",)),
    ),
    "collation": Case(
        "collation",
        "SELECT l.id FROM signups s JOIN leads l ON l.email = s.email WHERE s.id = {customer}",
        "leads.email has the collation latin1",
        before=(
            "CREATE TABLE signups (id INT PRIMARY KEY, email VARCHAR(60)) CHARSET utf8mb4",
            "CREATE TABLE leads (id INT PRIMARY KEY, email VARCHAR(60), KEY (email)) CHARSET latin1",
            "INSERT INTO signups SELECT id, CONCAT(CONVERT(email USING utf8mb4), 'ł') FROM customers",
            "INSERT INTO leads SELECT id, email FROM customers",
            "ANALYZE TABLE signups, leads",
        ),
        undo=("DROP TABLE signups, leads",),
    ),
    "function": Case("function", "SELECT id FROM customers WHERE LOWER(email) = '{email}'", "email is inside LOWER"),
    "function_of_a_date": Case(
        "function", "SELECT id, total FROM orders WHERE DATE(created_at) = '2026-01-01' AND total = 7", "DATE"
    ),
    "row_comparison": Case(
        "row_comparison",
        "SELECT id, total FROM orders WHERE (customer_id, id) > ({customer}, 5) ORDER BY customer_id, id LIMIT 20",
        "customer_id is compared as part of a row",
    ),
    "wildcard": Case("wildcard", "SELECT id FROM customers WHERE email LIKE '%{customer}@example.org'", "wildcard"),
    "deep_offset": Case("deep_offset", f"{_ORDERS} ORDER BY `orders`.`id` LIMIT 20 OFFSET 1{{phone_end}}", "OFFSET"),
    "hint": Case("hint", "SELECT total FROM orders FORCE INDEX (state) WHERE customer_id = {customer}", "hint"),
    "sum_of_all": Case("sums", "SELECT state, SUM(total + {category}) FROM orders GROUP BY state", "read them all"),
    "too_often": Case("too_often", "SELECT price, brand FROM products WHERE id = {product}", "calls a second"),
}  # fmt: skip

_BY_NAME = "SELECT c_id FROM customer WHERE c_w_id = 1 AND c_d_id = 3 AND c_last = 'BARBARABLE' ORDER BY c_first"
_LAST_ORDER = "SELECT o_id FROM orders WHERE o_w_id = 1 AND o_d_id = 3 AND o_c_id = 7 ORDER BY o_id DESC LIMIT 1"
_OF_NAMES = "ADD INDEX idx_customer (c_w_id, c_d_id, c_last, c_first)"
_TPCC = {
    "names_without_index": Case(
        "no_index", _BY_NAME, "customer.*c_last", True, **_altered("customer", "DROP INDEX idx_customer", _OF_NAMES)
    ),
    "names_hidden": Case(
        "hidden_index",
        _BY_NAME,
        "idx_customer",
        True,
        **_altered("customer", "ALTER INDEX idx_customer {hide}", "ALTER INDEX idx_customer {show}"),
    ),
    "items_without_key": Case(
        "no_index",
        "SELECT i_price, i_name FROM item WHERE i_id IN (5, 77, 900, 31000, 99000)",
        "item.*i_id",
        True,
        **_altered("item", "DROP PRIMARY KEY", "ADD PRIMARY KEY (i_id)"),
    ),
    "stock_without_key": Case(
        "no_index",
        "UPDATE stock SET s_quantity = 50 WHERE s_i_id = 77 AND s_w_id = 1",
        "stock.*s_i_id",
        True,
        **_altered("stock", "DROP PRIMARY KEY", "ADD PRIMARY KEY (s_w_id, s_i_id)"),
    ),
    "customers_without_key": Case(
        "no_index",
        "SELECT c_balance FROM customer WHERE c_w_id = 1 AND c_d_id = 3 AND c_id = 7",
        "customer.*c_id",
        True,
        **_altered("customer", "DROP PRIMARY KEY", "ADD PRIMARY KEY (c_w_id, c_d_id, c_id)"),
    ),
}


def _on_each_page(kind, finds, says, php, **more):
    return Case(kind, finds, says, sent=php, application="wordpress", **more)


def _posts(arguments):
    return f"get_posts([{arguments}, 'cache_results' => false, 'fields' => 'ids']);"


_WORDPRESS = {
    "search": _on_each_page("wildcard", "post_title LIKE", "wildcard", _posts("'s' => 'x' . $n")),
    "post_by_title": _on_each_page(
        "no_index", "post_title = ", "wp_posts.*post_title", _posts("'title' => \"Post $n\""), has_fix=True
    ),
    "post_by_meta": _on_each_page(
        "no_index",
        "meta_value = ",
        "wp_postmeta.*meta_value",
        _posts("'meta_key' => 'source', 'meta_value' => \"feed $n\""),
        has_fix=True,
    ),
    "attachment_by_url": _on_each_page(
        "no_index",
        "guid = ",
        "wp_posts.*guid",
        '$wpdb->get_var($wpdb->prepare("SELECT ID FROM $wpdb->posts WHERE guid = %s", "http://blog/?p=$n"));',
        has_fix=True,
    ),
    "recently_changed": _on_each_page(
        "no_index", "post_modified DESC", "wp_posts.*post_modified", _posts("'orderby' => 'modified'"), has_fix=True
    ),
    "posts_of_a_day": _on_each_page(
        "function", "DAYOFMONTH", "post_date is inside", _posts("'year' => 2020, 'monthnum' => 9, 'day' => 14 + $n % 9")
    ),
    "random_posts": _on_each_page("sorts", "RAND", "sorts all", _posts("'orderby' => 'rand'")),
    "last_pages": _on_each_page("deep_offset", r"LIMIT 2\d{3}", "OFFSET", _posts("'offset' => 2500 + $n % 400")),
}
CASES = _SHOP | {name: case._replace(application="tpcc") for name, case in _TPCC.items()} | _WORDPRESS
_PLUGIN = """add_action('wp_footer', function () {{
    global $wpdb;
    for ($turn = 0; $turn < 20; $turn++) {{ $n = rand(1, 2999); {php} }}
    file_put_contents('{file}.' . getmypid(), $wpdb->last_query); rename('{file}.' . getmypid(), '{file}');
}});"""


class Outcome(NamedTuple):
    kind: str | None
    """None where a finding or an insight gave the reason."""
    reason: str
    fix: str | None
    rows_before: int
    rows_after: int | None


@contextlib.contextmanager
def serving(application, flavour, *options):
    """The server, with `database` and, for the shop, `shop`."""
    if application != "shop":
        with {"tpcc": tpcc, "wordpress": wordpress}[application](flavour, *options) as server:
            server.database = server.application.database
            yield server
        return
    with Server(flavour, *options, has_shop=True) as server, open_shop(server, scale=0.3) as shop:
        server.database, server.shop = "shop", shop
        yield server


def _values():
    return values() | {"phone_end": random.randint(10_000, 40_000)}


def _in_database(server, *statements):
    hide, show = ("IGNORED", "NOT IGNORED") if server.is_mariadb else ("INVISIBLE", "VISIBLE")
    own = (statement.replace("{hide}", hide).replace("{show}", show) for statement in statements)
    return server.sql(f"USE {server.database}", *own)


def rows_examined(server, sql):
    """By the session's own counters. It changes nothing."""
    with server.connect(database=server.database) as connection:
        counts = [
            run_sql(connection, *each, "SHOW SESSION STATUS LIKE 'Handler_read%'") for each in ((), ("BEGIN", sql))
        ]
    before, after = (sum(int(value) for _, value in rows) for rows in counts)
    return after - before


@contextlib.contextmanager
def sending(server, name):
    """Yields a function that gives one of its calls."""
    case = CASES[name]
    _in_database(server, *case.before)
    if name == "stale_statistics":
        _mislead(server)
    with contextlib.ExitStack() as ending:
        if case.application == "wordpress":
            last = server.folder / f"{name}.sql"
            server.application.add_plugin("slow", _PLUGIN.format(php=case.sent, file=last))
            ending.callback(server.application.add_plugin, "slow", "")
            until(last.exists, "a page")
            yield last.read_text
        elif case.application == "shop":
            count, rate = (3, 400) if case.kind == "too_often" else (3, 60) if case.change else (2, 25)
            ending.callback(server.shop.clients((case.sent or case.sql,), count, rate, "jobs", values=_values).stop)
            yield lambda: case.sql.format(**_values())
        else:
            yield lambda: case.sql


def _words(text):
    return set(re.findall(r"[a-z_]\w+", re.sub(r"'[^']*'", "", text.lower())))


def _from_on(sql):
    return re.split(r"\sFROM\s", sql)[-1]


def row_of(profile, name, call):
    """The row that is most like this call in its table and condition."""
    rest = _from_on(call)
    wanted = _words(rest.partition(" ORDER BY")[0] if CASES[name].application == "tpcc" else rest)
    explained = [row for row in profile["rows"] if row.get("reason")]
    found = [row for row in explained if wanted <= _words(_from_on(row["whole_statement"]))]
    assert found, [(row["whole_statement"], row["lacking"]) for row in explained]
    return min(found, key=lambda row: _from_on(row["whole_statement"]).count("?"))


def _after_change(server, case):
    def told(record):
        return next(
            (f for f in (*record["findings"], *record["insights"]) if re.search(case.says, f["reason"] or "")), None
        )

    with watching(*server.flags, "--explain") as watcher:
        until(lambda: len(watcher.records) >= 8, "the time before")
        case.change(server)
        try:
            return told(watcher.first(told, case.says))
        except AssertionError:
            last = watcher.records[-1]
            raise AssertionError(
                [(f["reason"], f["summary"]) for f in (*last["findings"], *last["insights"])]
            ) from None


def applied(server, call, kind, told):
    rows = rows_examined(server, call)
    if told["fix"]:
        _in_database(server, *told["fix"].split("; "))
    return Outcome(kind, told["reason"], told["fix"], rows, rows_examined(server, call) if told["fix"] else None)


def outcome_of(server, name, seconds=4):
    """Leaves the server as it was."""
    case = CASES[name]
    with sending(server, name) as example:
        if case.change:
            told = _after_change(server, case)
        else:
            time.sleep(0.5)
            (profile,) = records("profile", *server.flags, f"--seconds={seconds}", "--by=statement", "--explain")
            told = row_of(profile, name, example())
        call = example()
    outcome = applied(server, call, told.get("reason_kind"), told)
    if added := re.match(r"(.*) ADD INDEX (\S+)", told["fix"] or ""):
        _in_database(server, *f"{added[1]} DROP INDEX {added[2]}".split("; "))
    _in_database(server, *case.undo)
    return outcome


def faults(name, outcome):
    case = CASES[name]
    checks = {
        "the kind": outcome.kind in (None, case.kind),
        "the reason": re.search(case.says, outcome.reason),
        "a fix where there is none" if outcome.fix else "no fix": bool(outcome.fix) == case.has_fix,
        "the fix's gain": not outcome.fix or 10 * outcome.rows_after <= outcome.rows_before,
    }
    return [what for what, holds in checks.items() if not holds]
