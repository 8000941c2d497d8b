"""The views of the application, the network, the box and replication, on recordings of their troubles."""

import re

import pytest

from lab.hostile import SHOWN, spoiled_sample
from lab.recordings import write_recording
from lab.screens import screen_of
from lab.slowdowns.judging import recorded

CASES = [
    ("dry_pool", "mysql-8.4", "A", r"jobs@localhost +UPDATE orders SET state"),
    ("lost_packets", "mariadb", "A", r"192\.0\.2\.2 +26 +[\d.]+ +[\d.]+ +[3-9]\.\d "),
    ("memory_leak", "mysql-8.4", "B", r"MiB +innodb/buf_buf_pool.* MiB +\d+ +root@localhost"),
    ("neighbours_take_the_cores", "mariadb", "B", r" 24 +\d+ +xz"),
    ("replicated_alter", "mysql-8.4", "N", r"falling behind(?s:.*)to go(?s:.*)ALTER TABLE wide"),
    ("group_flow_control", "mysql-8.4", "N", r"ONLINE +SECONDARY +\d{3,} .*lags"),
    ("load_ends", "mariadb", "N", r"Replicas(?s:.*)localhost +replica"),
]


def written(folder, name, flavour, change=lambda sample: sample):
    write_recording(folder / "r", map(change, recorded(name, flavour)[0]))
    return folder / "r"


@pytest.mark.parametrize(("name", "flavour", "key", "shown"), CASES)
async def test_one_key_shows_it_on_a_small_screen(tmp_path, name, flavour, key, shown):
    async with screen_of(written(tmp_path, name, flavour)) as screen:
        assert re.search(shown, text := await screen.press(key)), text


@pytest.mark.parametrize(("name", "flavour", "key"), [case[:3] for case in CASES])
async def test_hostile_names_stay_text_and_are_no_command(tmp_path, name, flavour, key):
    async with screen_of(written(tmp_path, name, flavour, spoiled_sample), (200, 60)) as screen:
        text = await screen.press(key)
        assert text.replace("\n", "").isprintable() and SHOWN in text.partition("\n─")[2], text
        await screen.press("y")
        assert not any(copied.startswith("dbtop") for copied in screen.copied)


async def test_y_copies_the_command_for_the_selected_member(tmp_path):
    async with screen_of(written(tmp_path, "group_flow_control", "mysql-8.4")) as screen:
        ports = re.findall(r"^127\.0\.0\.1:(\d+)", await screen.press("N", "y", "j", "y"), re.MULTILINE)
        assert len(ports) == 2 and screen.copied == [f"dbtop --host=127.0.0.1 --port={port}" for port in ports]
