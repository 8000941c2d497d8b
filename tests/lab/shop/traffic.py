"""The shop's clients: about 750 statements a second, from four users on 26 connections."""

import contextlib
import os
import random

from ..clients import Clients
from ..needs import until
from ..wire import Prepared
from .schema import CATEGORIES, CUSTOMERS, INDEXES, ORDERS, PRODUCTS, TABLES, columns


def _tag(controller, action):
    return f"/*application:shop,controller:{controller},action:{action},request_id:{{request}}*/"


_PRODUCTS = f"SELECT {columns('products', aliased=True)} FROM `products`"
_ORDERS, _CUSTOMERS = (f"SELECT {columns(table)} FROM `{table}`" for table in ("orders", "customers"))

PRODUCT = f"{_PRODUCTS} WHERE `products`.`id` = {{product}} LIMIT 1 {_tag('products', 'show')}"
CATEGORY = f"{_PRODUCTS} WHERE `products`.`category_id` = {{category}} LIMIT 5 {_tag('products', 'index')}"
ORDER = f"{_tag('orders', 'show')} {_ORDERS} WHERE `orders`.`id` = {{order}} LIMIT 1"
HISTORY = f"{_tag('orders', 'index')} {_ORDERS} WHERE `orders`.`customer_id` = {{customer}}"
CUSTOMER = Prepared(f"{_CUSTOMERS} WHERE `customers`.`id` = ?", ("customer",))
LOGIN = Prepared("SELECT id, locale FROM customers WHERE email = ?", ("email",))
CHECKOUT = (
    "BEGIN",
    "UPDATE orders SET updated_at = NOW() WHERE id = {order}",
    "SELECT price, stock FROM products WHERE id = {product} FOR UPDATE",
    "INSERT INTO orders (customer_id, product_id, state, total) VALUES ({customer}, {product}, 'open', 25)",
    0.005,
    "UPDATE products SET stock = stock - 1 WHERE id = {product}",
    "COMMIT",
)
SETTLE = "CALL settle({customer})"
ORDERS_COLUMNS = columns("orders")


def values():
    customer = random.randint(1, CUSTOMERS)
    return {
        "customer": customer,
        "email": f"c{customer}@example.org",
        "phone": 5550000000 + customer,
        "phone_text": str(5550000000 + customer),
        "product": random.randint(1, PRODUCTS),
        "category": random.randint(1, CATEGORIES),
        "order": random.randint(1, ORDERS),
        "request": f"{random.getrandbits(64):x}",
    }


class Shop:
    """`scale` multiplies its rates, and `crowd` its connections too. Its clients' steps may be changed as they run."""

    def __init__(self, server, scale=1.0, crowd=1):
        self._server, self.groups = server, []
        self.browsing = self.clients(_page, 12 * crowd, 12 * scale, "web")
        self.accounts = self.clients((LOGIN, CUSTOMER), 6 * crowd, 12 * scale, "accounts")
        self.checkout = self.clients(CHECKOUT, 6 * crowd, 4.5 * scale, "checkout")
        self.billing = self.clients((SETTLE,), 2 * crowd, 5 * scale, "billing")

    def clients(self, steps, count, rate, user, **more):
        more = {"database": "shop", "values": values, "on_error": "ROLLBACK", "is_real_time": True} | more
        self.groups.append(Clients(self._server, steps, count, rate, user=user, **more))
        return self.groups[-1]

    def calls(self, start, end):
        """The times of each step's calls that ended between these."""
        times = {}
        for step, began, ended in (call for group in self.groups for call in list(group.calls)):
            if start <= ended < end:
                times.setdefault(step, []).append(ended - began)
        return times

    def stop(self):
        for group in self.groups:
            group.stop()


def warm_up(server):
    """Reads its tables into the buffer pool. Writing out their copy would hold up its commits."""
    os.sync()
    scans = [f"SELECT COUNT(*) FROM shop.{table} FORCE INDEX ({index})" for table, index in INDEXES]
    server.sql(*scans, *(f"CHECKSUM TABLE shop.{table}" for table in TABLES))


@contextlib.contextmanager
def open_shop(server, scale=1.0, through=None):
    warm_up(server)
    shop = Shop(through or server, scale)
    try:
        until(lambda: all(group.turns for group in shop.groups), "the shop's first requests", 60)
        yield shop
    finally:
        shop.stop()


def _page():
    return PRODUCT, CATEGORY, random.choice((ORDER, HISTORY))
