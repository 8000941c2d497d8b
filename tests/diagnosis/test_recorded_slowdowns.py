"""Each slowdown, and each healthy load that looks like one, as recorded. scripts/record_slowdowns.py makes them."""

import re

import pytest
from msgspec.structs import replace

from dbtop.model.config import Config
from dbtop.model.profile.calls import Calls, DigestReading
from dbtop.model.sample import DiskReading, StatusReading, StorageReading
from lab.commands import command
from lab.recordings import DATA
from lab.slowdowns import SLOWDOWNS
from lab.slowdowns.judging import ALL_OFF, mistakes, recorded, replayed
from lab.slowdowns.storage import EMULATED_S, IN_MACHINES
from lab.synthetic import INTEL_750, reading_second, running_totals, with_more
from lab.watching import causes

CASES = [(name, flavour) for name, slowdown in SLOWDOWNS.items() for flavour in slowdown.flavours]
STARTING_S = 0.4


@pytest.mark.parametrize(("name", "flavour"), CASES)
def test_it_is_told_rightly_within_five_seconds_with_and_without_causes(name, flavour):
    samples, truth = recorded(name, flavour)
    cold = min(sample.time for sample in samples if sample.time >= truth["began"] + 1)
    for config in (Config(), ALL_OFF)[: 1 if SLOWDOWNS[name].general is None else 2]:
        records, has_causes = replayed(samples, config=config), not config.off
        assert [record["findings"] for record in records if record["time"] < truth["calm"] and record["findings"]] == []
        assert mistakes(name, records, truth["began"], truth["roots"], has_causes=has_causes) == []
        if not SLOWDOWNS[name].needs_past:
            records = replayed(samples, start=cold, config=config)
            assert mistakes(name, records, cold - STARTING_S, truth["roots"], has_causes=has_causes, is_cold=True) == []


@pytest.mark.parametrize("kernel", ["5.10", "6.1", "trixie"])
@pytest.mark.parametrize("name", IN_MACHINES)
def test_a_storage_trouble_is_told_rightly_on_each_kernel(name, kernel):
    """`scripts/machines --keep` records these."""
    samples, truth = recorded(name, kernel)
    cold = min(sample.time for sample in samples if sample.time >= truth["began"] + 1)
    assert mistakes(name, replayed(samples), truth["began"], truth["roots"], within_s=EMULATED_S) == []
    assert mistakes(name, replayed(samples, start=cold), cold, truth["roots"], within_s=EMULATED_S) == []


@pytest.mark.parametrize("name", ["long_reports", "lost_cache"])
def test_full_cores_shift_no_blame(name):
    """At four times the shop's load. The reports' pages are not COMMIT's, and calls that queue examine no more rows."""
    samples, truth = recorded(name, "fourfold")
    assert mistakes(name, replayed(samples), truth["began"], truth["roots"]) == []


def last_finding(name, flavour="mysql-8.4", **more):
    findings = replayed(recorded(name, flavour)[0], **more)[-1]["findings"]
    return findings[0] if findings else None


def said(finding):
    return " ".join((finding["summary"], *finding["evidence"], finding["advice"]))


def test_the_general_finding_has_the_wait_the_statement_the_client_and_what_changed():
    finding = last_finding("disk_tables", config=ALL_OFF)
    assert (finding["wait"], finding["object"], finding["severity"]) == ("CPU", "sbtest.t", "slow")
    assert 'GROUP BY pad LIMIT ?" from app@localhost (shop)' in said(finding)
    assert "Changed: tmp_table_size was set from 16777216 to 100000, " in said(finding)


def test_full_cores_are_put_down_to_all_the_load_and_not_to_the_few_statements_with_a_past():
    """Eighty statements are sent equally often."""
    records = replayed(recorded("small_table_cache", "mysql-8.4")[0])
    texts = [said(f) for record in records for f in record["findings"] if f["cause"] == "cpu_saturated"]
    assert texts and all("'Opening tables'" in text for text in texts)
    assert max(int(re.search(r"(\d+)% of the load is", text)[1]) for text in texts) < 20


def test_a_holder_comes_with_its_last_statements_its_program_and_its_pid():
    text = said(last_finding("lock_tables"))
    assert "LOCK TABLES t WRITE" in text and "Its client is pymysql, pid 1." in text


@pytest.mark.parametrize("flavour", SLOWDOWNS["general_log"].flavours)
def test_a_mutex_leads_to_its_owner_without_any_cause(flavour):
    finding = last_finding("general_log", flavour, config=ALL_OFF)
    assert "LOCK_log" in finding["object"]
    assert any("wait in mutex" in line and line.endswith("/general.log.") for line in finding["evidence"])


def test_the_error_log_is_evidence_and_keeps_no_value():
    text = said(last_finding("duplicate_key"))
    assert "Error log:" in text and "Duplicate entry ? for key" in text and "9999" not in text


def test_the_rows_of_a_scan_are_not_diluted_by_the_calls_before_it():
    samples, truth = recorded("dropped_index", "mysql-8.4")
    quick = Calls(count=500, seconds=0.1, rows_examined=500)

    def diluted(sample):
        readings = [
            reading for reading in sample.all(DigestReading) if reading.start < truth["began"] + 0.5 < reading.time
        ]
        return with_more(sample, *(replace(r, calls={s: c + quick for s, c in r.calls.items()}) for r in readings))

    findings = [record["findings"][0] for record in replayed(map(diluted, samples)) if record["findings"]]
    thousands = [float(re.search(r"([\d.]+)k rows", finding["summary"])[1]) for finding in findings]
    assert thousands and all(100 <= each <= 200 for each in thousands)  # The table has 200.


def test_a_threshold_is_tuned():
    assert last_finding("deadlocks", config=Config(thresholds={"deadlocks": {"per_s": 1000}}))["cause"] == "hot_row"


@pytest.mark.parametrize("config", [Config(silenced_users=("app",)), Config(silenced_statements=("UPDATE t SET",))])
@pytest.mark.parametrize("name", ["hot_row", "gap_lock"])
def test_what_is_silenced_does_not_suffer(name, config):
    is_other = name == "gap_lock" and bool(config.silenced_statements)
    assert (last_finding(name, config=config) is not None) == is_other


@pytest.mark.parametrize(("account", "is_silenced"), [("app@localhost", True), ("app@local", False)])
def test_an_account_is_silenced_as_it_is_shown(account, is_silenced):
    assert (last_finding("hot_row", config=Config(silenced_users=(account,))) is None) == is_silenced


def test_waits_that_time_out_are_also_told_as_failures():
    assert "Statements fail: " in said(last_finding("short_timeouts"))


def test_a_saturated_disk_that_nobody_waits_for_is_no_finding_beside_a_lock():
    samples, truth = recorded("short_timeouts", "mysql-8.4")
    (name,) = samples[-1].latest(StorageReading).filesystems[0].devices
    totals = running_totals(reading_second(*INTEL_750[256 if s.time > truth["began"] + 2 else 1]) for s in samples)
    busy = [with_more(s, DiskReading(s.at, {name: fields})) for s, fields in zip(samples, totals[1:], strict=True)]
    record = replayed(busy)[-1]
    assert (record["disks"][0]["state"], causes(record)) == ("saturated", ["row_lock"])


def test_a_low_limit_leads_though_most_clients_queue_unseen_behind_its_one_waiter():
    records = command("replay", DATA / "io_max-starved.dbtop", "--format", "json").records
    assert [causes(record)[:1] for record in records[12:30]] == [["io_throttled"]] * 18


@pytest.mark.parametrize("flavour", ["mysql-8.4", "mariadb"])
def test_a_statement_that_only_waits_is_not_given_the_servers_scans(flavour):
    samples, truth = recorded("short_timeouts", flavour)

    def scanning(sample):
        status = sample.latest(StatusReading)
        rows = status.counters["handler_read_rnd_next"] + int(1e7 * max(0, sample.time - truth["began"]))
        without_figures = replace(sample, streams=sample.streams | {DigestReading.stream: []})
        return with_more(without_figures, replace(status, counters=status.counters | {"handler_read_rnd_next": rows}))

    found = {cause for record in replayed(map(scanning, samples)) for cause in causes(record)}
    assert "row_lock" in found and "full_scan" not in found
