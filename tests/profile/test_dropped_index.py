"""An index is dropped under a recorder, and the way from the slow statement to its fix is followed everywhere."""

import asyncio
import re
import time
from typing import NamedTuple

import pytest

from lab.commands import command
from lab.needs import until
from lab.recordings import stored_bytes
from lab.screens import screen_of
from lab.servers import Server
from lab.shop.traffic import ORDERS_COLUMNS, open_shop
from lab.watching import watching

_STATEMENT = "WHERE payment_ref = ?"
_CALL = (
    f"SELECT {ORDERS_COLUMNS} FROM `orders` WHERE `orders`.`payment_ref` = 'Zqpay{{order}}' "
    "/*controller:payments,user_id:Zq{customer}*/"
)
_FIX = "ALTER TABLE `shop`.`orders` ADD INDEX `by_payment` (`payment_ref`), ALGORITHM=INPLACE, LOCK=NONE;"


class Run(NamedTuple):
    path: object
    began: float
    dropped: float
    ended: float
    finding: dict


def _mending(record):
    return next((finding for finding in record["findings"] if finding["fix"]), None)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("dropped") / "r.dbtop"
    with Server("mysql-8.4", has_shop=True) as server, open_shop(server, scale=0.1) as shop:
        server.sql("ALTER TABLE shop.orders ADD KEY by_payment (payment_ref)")
        clients = shop.clients((_CALL,), 2, 150, "jobs")
        with watching(*server.flags, "--explain", "--record", path) as watcher:
            until(lambda: len(watcher.records) >= 8, "the time before", 60)
            dropped = time.time()
            server.sql("ALTER TABLE shop.orders DROP KEY by_payment")
            finding = _mending(watcher.first(_mending, "a fix", timeout=40))
            seen = len(watcher.records)
            until(lambda: len(watcher.records) >= seen + 3, "some more ticks", 60)
            watcher.process.terminate()
            watcher.process.wait()
        clients.stop()
    return Run(path, watcher.records[0]["time"], dropped, watcher.records[-2]["time"], finding)


def _profile(run, *flags):
    (profile,) = command("profile", run.path, "--format=json", *flags).records
    return profile["rows"]


def test_the_finding_has_the_reason_and_the_fix(run):
    assert re.search("by_payment.*was dropped", run.finding["reason"]) and run.finding["fix"] == _FIX


def test_the_recording_has_the_definition_and_the_plan_but_no_literal(run):
    stored = stored_bytes(run.path)
    assert b"by_payment" in stored and b"Using where" in stored and b"payments" in stored and b"Zq" not in stored


def test_the_profile_of_the_recording(run):
    first, *_ = _profile(run, "--explain", "--by=statement", "--from", run.dropped + 1)
    assert (first["reason_kind"], first["fix"], first["plan"][0]["type"]) == ("dropped_index", _FIX, "ALL")
    assert _profile(run, "--by=table")[0]["table"] == "shop.orders"
    assert _profile(run, "--by=tag:controller")[0]["tag:controller"] == "payments"
    assert {row["tag:user_id"] for row in _profile(run, "--by=tag:user_id")} == {None}
    assert "payment_ref" in _profile(run, "--sort=rows_examined")[0]["statement"]
    found = _profile(run, "--by=statement", "--search=CUSTOMERS")
    assert found and all("customers" in row["statement"] for row in found)


def test_what_changed_is_the_index(run):
    ranges = "--from", run.dropped + 1, "--vs", f"{run.began}..{run.dropped - 1}"
    assert re.search("by_payment.*dropped", command("profile", run.path, *ranges).out)


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_the_report(run, form):
    text = command("report", run.path, f"--format={form}").out
    assert re.search("by_payment.*dropped", text) and "ALGORITHM=INPLACE, LOCK=NONE" in text and "Zq" not in text


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
def test_two_keys_lead_to_the_reason_and_the_fix_and_one_more_copies_it(run, size):
    async def follow():
        async with screen_of(run.path, size, at=run.ended) as screen:
            overview, page = screen.text(), await screen.press("6", "enter")
            await screen.press("y")
            return overview, " ".join(page.split()), screen.copied, await screen.press("8")

    overview, page, (copied,), events = asyncio.run(follow())
    assert _STATEMENT in overview and "was dropped" in page and _FIX in page
    assert re.match(r"SET .*lock_wait_timeout", copied) and _FIX.rstrip(";") in copied
    assert "by_payment" in events and "The plan of" in events
