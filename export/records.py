"""A tick as one line of JSON. Keys may be added, and never renamed or removed."""

import json
from typing import Any

from msgspec import to_builtins
from msgspec.structs import asdict

from ..model.diagnosis.finding import Finding
from ..model.disks.device import Disk
from ..model.host import HostLoad
from ..model.memory import allowance_of
from ..model.redo.headroom import Redo
from ..model.replication import Replica
from ..model.stacks.groups import GroupFilter, Tally
from ..model.tick import Tick

_TOP_STACKS = _TOP_ROWS = 10

Fields = dict[str, Any]


def record_json(tick: Tick) -> str:
    return json.dumps(record_fields(tick)) + "\n"


def record_fields(tick: Tick) -> Fields:
    activity = tick.activity
    is_current = tick.link.state == "ok"
    return {
        "time": tick.time or None,
        "interval_s": _rounded(tick.interval_s),
        "server": {
            "state": tick.link.state,
            "version": tick.version,
            "pid": tick.process.pid,
            "message": tick.link.message,
            "remote": tick.is_remote,
            "age_s": _rounded(tick.age_s(tick.status_at)),
            "qps": _rounded(activity.qps) if is_current else None,
            "running": activity.running if is_current else None,
            "connected": activity.counter("threads_connected") if is_current else None,
            "cores_used": _rounded(tick.process.cores_used),
            "cores_waiting": _rounded(tick.process.cores_waiting),
        },
        "host": {name: None if tick.is_remote else _rounded(value) for name, value in _host_figures(tick.host).items()},
        "load": _load_fields(tick),
        "disks": [_disk_fields(disk) for disk in tick.disks],
        "dropped_disk_events": tick.storage.dropped_events,
        "files": [
            {name: value if isinstance(value, str) else _rounded(value) for name, value in file._asdict().items()}
            for file in tick.files
        ],
        "filesystems": [
            {name: getattr(filesystem, name) for name in filesystem.__struct_fields__}
            for filesystem in tick.filesystems
        ],
        "io_limits": to_builtins(tick.storage.throttles),
        "redo": tick.redo and _redo_fields(tick.redo, tick),
        "redo_note": tick.redo_log.note,
        "findings": [_finding_fields(finding) for finding in tick.findings],
        "warnings": [_finding_fields(warning) for warning in tick.warnings],
        "insights": [_finding_fields(insight) for insight in tick.insights],
        "hiccups": [to_builtins(hiccup) for hiccup in tick.hiccups.ended],
        "replication": tick.replica and _replica_fields(tick.replica),
        "stacks": top_stacks(tick),
        "idle_in_transaction": _idle_fields(tick),
        "network": _network_fields(tick),
        "memory": _memory_fields(tick),
        "cluster": _cluster_fields(tick),
    }


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)


def _host_figures(host: HostLoad) -> dict[str, float | None]:
    swap = host.reading and host.reading.swap_bytes
    (swap_in, swap_out), (received, sent) = host.swap_rates or (None, None), host.network_rates or (None, None)
    return {
        **{name: getattr(host, name) for name in ("cpu_pct", "io_some_pct", "io_full_pct", "memory_pct", "steal_pct")},
        "swap_used": swap[0] if swap else None,
        "swap_in_per_s": swap_in,
        "swap_out_per_s": swap_out,
        "net_received_per_s": received,
        "net_sent_per_s": sent,
    }


def _load_fields(tick: Tick) -> Fields | None:
    load = tick.load
    if load.now is None:
        return None
    latency_s = load.latency_s(tick.activity.qps if tick.link.state == "ok" else None)
    return {
        "now": _rounded(load.now),
        "usual": _rounded(load.usual),
        "latency_ms": _rounded(latency_s and 1000 * latency_s),
        "waits": {wait: _rounded(part) for wait, part in load.by_wait().items()},
    }


def _replica_fields(replica: Replica) -> Fields:
    return {
        "lag_s": replica.channel.lag_s,
        "delay_s": replica.channel.delay_s,
        "state": replica.state,
        "gtid_gap": replica.channel.gtid_gap,
        "catches_up_in_s": _rounded(replica.catches_up_in_s),
    }


def _idle_fields(tick: Tick) -> Fields | None:
    if (now := tick.idle_in_transaction) is None:
        return None
    rows = tick.idle_time.rows()[:_TOP_ROWS]
    return {"now": _rounded(now), "rows": [row._asdict() | {"mean": _rounded(row.mean)} for row in rows]}


def _network_fields(tick: Tick) -> Fields | None:
    if (reading := tick.fresh(tick.network.reading)) is None:
        return None
    return {
        "hosts": list(map(asdict, reading.hosts)),
        "listen_queue": reading.listen_queue and asdict(reading.listen_queue),
        "links": list(map(asdict, reading.links)),
        "proxies": reading.proxies,
        "note": reading.note,
    }


def _memory_fields(tick: Tick) -> Fields | None:
    reading, allowance = tick.process.reading, allowance_of(tick.activity)
    if not (reading and reading.resident_bytes):
        return None
    return {
        "resident": reading.resident_bytes,
        "swapped": reading.swapped_bytes,
        "allowed": allowance and allowance.now,
        "major_faults_per_s": _rounded(tick.process.major_faults_per_s),
    }


def _cluster_fields(tick: Tick) -> Fields | None:
    if (cluster := tick.cluster) is None:
        return None
    members = [asdict(member) | {"is_lagging": member in cluster.lagging} for member in cluster.members]
    return {"kind": cluster.kind, "members": members}


def _disk_fields(disk: Disk) -> Fields:
    rates = disk.rates
    fields: Fields = {
        "name": disk.name,
        "label": disk.label,
        "roles": disk.roles,
        "state": disk.state,
        "util_pct": _rounded(rates.util_pct),
        "queue": _rounded(rates.queue),
        "in_flight": disk.in_flight,
    }
    for kind, flow in (("read", rates.read), ("write", rates.write), ("discard", rates.discard)):
        fields |= {f"{kind}_{name}": _rounded(getattr(flow, name)) for name in flow.__struct_fields__}
    fields |= {"flush_iops": _rounded(rates.flush.iops), "flush_await_ms": _rounded(rates.flush.await_ms)}
    for kind, saturation in (("read", disk.read_saturation), ("write", disk.write_saturation)):
        fields[f"{kind}_saturation"] = saturation and _rounded(saturation.ratio)
        fields[f"{kind}_baseline_ms"] = saturation and _rounded(saturation.baseline_ms)
        fields[f"{kind}_baseline_source"] = saturation and saturation.source
        fields |= {f"{kind}_p{share}_ms": _rounded(disk.percentile_ms(kind, share / 100)) for share in (50, 99)}
    return fields | {
        "knee": disk.knee,
        "suspended": disk.is_suspended,
        "traced_one_in": disk.latencies and disk.latencies.one_in,
    }


def _redo_fields(redo: Redo, tick: Tick) -> Fields:
    exact = ("lsn", "checkpoint_age", "modified_age", "capacity", "stall_at", "async_at", "sync_at", "headroom")
    measured = ("headroom_pct", "headroom_s", "write_rate", "checkpoint_rate", "seconds_to_stall", "cycle_s")
    return {
        **{name: getattr(redo, name) for name in exact},
        **{name: _rounded(getattr(redo, name)) for name in measured},
        "stall_at_computed": redo.is_computed if redo.stall_at else None,
        "resizing": redo.resizing,
        "age_s": _rounded(tick.age_s(redo.at)),
        "sizing": to_builtins(redo.sizing),
    }


def _finding_fields(finding: Finding) -> Fields:
    return {
        "cause": finding.cause,
        "summary": finding.summary,
        "evidence": finding.evidence,
        "blocker": finding.blocker,
        "candidates": finding.candidates,
        "kill": finding.kill_statement,
        "advice": finding.advice,
        "duration_s": round(finding.duration_s, 1),
        "threads": finding.threads,
        "severity": finding.severity,
        "wait": finding.wait,
        "statement": finding.statement,
        "object": finding.object,
        "load": _rounded(finding.load),
        "fix": finding.fix,
        "reason": finding.reason,
    }


def top_stacks(tick: Tick) -> list[Fields] | None:
    """None unless a sample came in with this tick."""
    if tick.new_sweep is None:
        return None
    rows, idle = Tally([tick.new_sweep]).rows(GroupFilter())
    stacks = [{"threads": count, "wait": group.wait, "frames": group.path} for count, group in rows[:_TOP_STACKS]]
    return [*stacks, {"threads": idle, "wait": "idle", "frames": ()}]
