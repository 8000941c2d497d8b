"""A tick as Prometheus metrics, for node_exporter's textfile collector. An unknown figure has no sample."""

from collections.abc import Iterable, Iterator

from ..model.diagnosis.causes.catalogue import CAUSES
from ..model.diagnosis.finding import SEVERITIES, UNKNOWN, Tier
from ..model.disks.counters import Flow
from ..model.disks.device import STATES, Disk, Saturation
from ..model.replication import STATES as REPLICA_STATES
from ..model.text import printable
from ..model.tick import Tick

_SERVER_STATES = ("ok", "unresponsive", "refused", "absent")
_FOUND = (*(cause.name for cause in CAUSES if cause.is_alarm), UNKNOWN)
_WARNED = tuple(cause.name for cause in CAUSES if cause.tier == Tier.WARNING)
_HICCUPS_S = 60

_Series = tuple[dict[str, str], float | None]


def metrics_text(tick: Tick, written_at: float | None = None) -> str:
    """`written_at` is when the recording last had all that it should."""
    lines = []
    for name, meaning, series in (
        *_recording(written_at),
        *_server(tick),
        *_clients(tick),
        *_disks(tick),
        *_redo(tick),
    ):
        known = [f"dbtop_{name}{_labels(labels)} {float(value)!r}\n" for labels, value in series if value is not None]
        if known:
            lines += [f"# HELP dbtop_{name} {meaning}\n", f"# TYPE dbtop_{name} gauge\n", *known]
    return "".join(lines)


def _labels(labels: dict[str, str]) -> str:
    escaped = {name: printable(text).replace("\\", "\\\\").replace('"', '\\"') for name, text in labels.items()}
    return "{" + ",".join(f'{name}="{text}"' for name, text in escaped.items()) + "}" if labels else ""


def _scaled(value: float | None, divisor: int) -> float | None:
    return None if value is None else value / divisor


def _recording(written_at: float | None) -> Iterator[tuple[str, str, Iterable[_Series]]]:
    yield "recording_last_write_timestamp_seconds", "When the recording was last up to date.", [({}, written_at)]


def _server(tick: Tick) -> Iterator[tuple[str, str, Iterable[_Series]]]:
    causes = {finding.cause: finding for finding in reversed(tick.findings)}
    yield "last_tick_timestamp_seconds", "When these figures were taken.", [({}, tick.time)]
    yield (
        "server_state",
        "1 for the state of the SQL connection.",
        [({"state": s}, s == tick.link.state) for s in _SERVER_STATES],
    )
    yield "finding", "1 while this cause is found.", [({"cause": name}, name in causes) for name in _FOUND]
    yield (
        "finding_severity",
        "1 for the severity of a cause that is found.",
        [({"cause": c, "severity": s}, s == f.severity) for c, f in causes.items() for s in SEVERITIES],
    )
    warned = {warning.cause for warning in tick.warnings}
    yield "warning", "1 while this trouble lies ahead.", [({"cause": name}, name in warned) for name in _WARNED]
    yield (
        "finding_duration_seconds",
        "How long it has lasted.",
        [({"cause": c}, f.duration_s) for c, f in causes.items()],
    )
    yield "finding_threads", "The threads that it holds up.", [({"cause": c}, f.threads) for c, f in causes.items()]
    if tick.link.state == "ok":
        yield "queries_per_second", "Queries, without dbtop's own.", [({}, tick.activity.qps)]
        yield "running_threads", "Connections with a statement under way.", [({}, tick.activity.running)]
    yield (
        "resident_bytes",
        "The server's memory.",
        [({}, tick.process.reading.resident_bytes if tick.process.reading else None)],
    )
    free = {(fs.mount, ",".join(fs.roles)): fs.free for fs in tick.filesystems}
    yield "filesystem_free_bytes", "Free space.", [({"mount": m, "roles": r}, n) for (m, r), n in free.items()]


def _clients(tick: Tick) -> Iterator[tuple[str, str, Iterable[_Series]]]:
    if tick.load.now is not None:
        yield "load", "The mean number of connections at work or waiting.", [({}, tick.load.now)]
        yield "wait_load", "The load in each wait.", [({"wait": w}, load) for w, load in tick.load.by_wait().items()]
        lengths = [hiccup.duration_s for hiccup in tick.hiccups.recent if tick.time - hiccup.end <= _HICCUPS_S]
        yield "hiccups", "Stalls too short for a finding, in the last minute.", [({}, len(lengths))]
        yield "hiccup_seconds", "The time that they took.", [({}, sum(lengths))]
    yield "idle_in_transaction", "Connections between two statements of one.", [({}, tick.idle_in_transaction)]
    if replica := tick.replica:
        yield "replication_lag_seconds", "Of the channel that is worst off.", [({}, replica.channel.lag_s)]
        yield "replication_delay_seconds", "The part of that lag that was asked for.", [({}, replica.channel.delay_s)]
        yield "replication_state", "1 for its state.", [({"state": s}, s == replica.state) for s in REPLICA_STATES]


def _disks(tick: Tick) -> Iterator[tuple[str, str, Iterable[_Series]]]:
    def named(disk: Disk, **more: str) -> dict[str, str]:
        return {"device": disk.name, "roles": ",".join(disk.roles), **more}

    disks = tick.disks
    sides: list[tuple[dict[str, str], Flow, Saturation | None]] = []
    for disk in disks:
        sides.append((named(disk, direction="read"), disk.rates.read, disk.read_saturation))
        sides.append((named(disk, direction="write"), disk.rates.write, disk.write_saturation))
    yield (
        "disk_state",
        "1 for the device's state.",
        [(named(d, state=s), s == d.state) for d in disks for s in STATES],
    )
    yield (
        "disk_utilization_ratio",
        "Time with any request.",
        [(named(d), _scaled(d.rates.util_pct, 100)) for d in disks],
    )
    yield "disk_queue_length", "Mean requests under way.", [(named(d), d.rates.queue) for d in disks]
    yield "disk_requests_per_second", "Requests completed.", [(labels, flow.iops) for labels, flow, _ in sides]
    yield "disk_await_seconds", "Mean latency.", [(labels, _scaled(flow.await_ms, 1000)) for labels, flow, _ in sides]
    tails = ((named(d, direction=way), d.percentile_ms(way, 0.99)) for d in disks for way in d.histograms)
    yield "disk_p99_seconds", "Latency, queue included.", [(labels, _scaled(p99_ms, 1000)) for labels, p99_ms in tails]
    yield (
        "disk_saturation_ratio",
        "Latency over the unloaded baseline.",
        [(labels, s.ratio if s else None) for labels, _, s in sides],
    )


def _redo(tick: Tick) -> Iterator[tuple[str, str, Iterable[_Series]]]:
    if (redo := tick.redo) and tick.link.state == "ok":
        for name, meaning, value in (
            ("checkpoint_age_bytes", "Redo written since the last checkpoint.", redo.checkpoint_age),
            ("capacity_bytes", "The log's size.", redo.capacity),
            ("stall_at_bytes", "The age at which writers wait.", redo.stall_at),
            ("headroom_ratio", "The share of that age that is left.", _scaled(redo.headroom_pct, 100)),
            ("write_bytes_per_second", "Redo written.", redo.write_rate),
            ("cycle_seconds", "The time to write the whole log once.", redo.cycle_s),
        ):
            yield f"redo_{name}", meaning, [({}, value)]
