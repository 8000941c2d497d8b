"""The time goes between the server and its clients."""

from collections.abc import Iterator

from ...network import ClientHost
from ...proxies import clients_behind
from ...text import counted, latency, number, size
from ...waits import NETWORK
from .. import statement_wording, wording
from ..cause import Cause, Probe, Threshold, Thresholds
from ..facts import Facts
from ..finding import SLOW, STALLED, Finding, Tier
from ..symptoms import top_wait_of

_SHORTEST_TIMEOUT_S, _FIRST_SYN_TIMEOUT_S = 0.2, 1.0  # Those of Linux's TCP.
_FEWEST_RETRANSMITS_PER_S, _FEWEST_ACTIVE, _MOST_NAMED = 3, 3, 3
_LARGE_REPLY_BYTES, _OWN_QUEUE_IS_SURER, _BACKLOG_S = 64_000, 20, 0.1


def _hosts(facts: Facts) -> tuple[ClientHost, ...]:
    return facts.network.hosts if facts.network else ()


def _named(hosts: list[ClientHost]) -> str:
    more = f" and {counted(len(hosts) - _MOST_NAMED, 'other host')}" * (len(hosts) > _MOST_NAMED)
    return ", ".join(host.address for host in hosts[:_MOST_NAMED]) + more


def _whose_side(facts: Facts, troubled: list[ClientHost]) -> str:
    sound = [host for host in _hosts(facts) if host.active and host not in troubled]
    return "those hosts' side, as others are not affected" if sound else "the server's link and the path to the clients"


def _link(facts: Facts) -> Iterator[str]:
    for link in facts.network.links[:1] if facts.network else ():
        used = f", {link.used_share:.0%} of its speed" if link.used_share is not None else ""
        yield f"The interface {link.name} sends {size(link.sent)}/s and receives {size(link.received)}/s{used}."


def _senders(facts: Facts) -> tuple[str | None, list[str]]:
    """The statement that sends most: by its waits for the socket, or else by its rows."""
    if top := top_wait_of(facts.recent_clients, NETWORK):
        return top.statement, wording.sent_by(top)
    entry = max(facts.recent_account.values(), key=lambda entry: entry.calls.rows_sent, default=None)
    if entry is None or not entry.calls.rows_sent:
        return None, []
    rows = number(entry.calls.rows_sent / entry.calls.count)
    return entry.statement, [f"{statement_wording.quoted(entry)} sends the most rows: {rows} a call."]


def _packet_loss(facts: Facts, thresholds: Thresholds) -> Finding | None:
    """A bulk transfer finds the link's speed by losing packets, and mends that without waiting."""
    lossy = [
        host
        for host in _hosts(facts)
        if (host.lost_share or 0) >= facts.leniency * thresholds["lost_share"]
        and (host.retransmits or 0) >= facts.leniency * _FEWEST_RETRANSMITS_PER_S
    ]
    if not lossy:
        return None
    resent, sent = sum(host.retransmits or 0 for host in lossy), sum(host.segments or 0 for host in lossy)
    return Finding(
        "packet_loss",
        f"The network loses {min(1.0, resent / sent):.0%} of the packets to {_named(lossy)}.",
        (
            f"{number(resent)} of {number(sent)} segments a second are sent again.",
            f"A short reply that is lost comes {latency(_SHORTEST_TIMEOUT_S)} late, which no statement's time shows.",
            *_link(facts),
        ),
        f"Check {_whose_side(facts, lossy)}: `ip -s link`, firewalls, and the switch's error counters.",
        sum(host.active for host in lossy),
        severity=SLOW,
        object=lossy[0].address,
        tier=None if sum(host.active for host in lossy) > 1 else Tier.INSIGHT,
        time_outside=min(sum(host.active for host in lossy), resent * _SHORTEST_TIMEOUT_S),
    )


def _is_congested(facts: Facts, host: ClientHost, least_ms: float) -> bool:
    """Some clients acknowledge late as a habit, so a long round trip counts only with a queue, or as a change."""
    has_risen = (host.rtt_ms or 0) >= facts.tick.network.best_rtt_ms.get(host.address, 0) + least_ms
    is_long = host.delay_ms >= least_ms and bool(host.held_back or has_risen)
    return is_long or _own_queue_ms(host) >= least_ms / _OWN_QUEUE_IS_SURER


def _own_queue_ms(host: ClientHost) -> float:
    """The kernel keeps its queue for a full link short, and has the rest wait in the sockets."""
    is_full = host.sent_bytes and host.held_back >= _BACKLOG_S * host.sent_bytes
    return min(host.delay_ms, 1000 * host.in_link_queue / (host.sent_bytes or 1)) if is_full else 0.0


def _congestion(facts: Facts, thresholds: Thresholds) -> Finding | None:
    hosts = [host for host in _hosts(facts) if _is_congested(facts, host, facts.leniency * thresholds["delay_ms"])]
    if not hosts:
        return None
    worst, active = max(hosts, key=lambda host: host.active), sum(host.active for host in hosts)
    statement, sent_by = _senders(facts)
    delay_ms = worst.delay_ms if worst.delay_ms >= facts.leniency * thresholds["delay_ms"] else _own_queue_ms(worst)
    sent = sum(host.sent_bytes or 0 for host in hosts)
    is_ours = statement is not None and (
        facts.top_wait_in(NETWORK) is not None or sum(host.send_queue for host in hosts) >= _LARGE_REPLY_BYTES
    )
    return Finding(
        "network_congestion",
        f"The network to {_named(hosts)} is congested: queues add {latency(delay_ms / 1000)} to each round trip.",
        (
            f"{size(sent)}/s get through, and {size(sum(host.send_queue for host in hosts))} wait to be sent.",
            *(sent_by if is_ours else ()),
            *_link(facts),
        ),
        "Have that statement send less, or run it elsewhere. " * is_ours
        + f"Find what fills or limits {_whose_side(facts, hosts)}: `tc -s qdisc`, backups, the cloud's allowance.",
        active,
        severity=SLOW,
        statement=statement if is_ours else None,
        object=worst.address,
        tier=None if active >= _FEWEST_ACTIVE else Tier.INSIGHT,
        time_outside=active,
    )


def _slow_reader(facts: Facts, _: Thresholds) -> Finding | None:
    top, hosts = top_wait_of(facts.clients, NETWORK), [h for h in _hosts(facts) if (h.not_reading or 0) >= 0.5]
    if top is None or not hosts:
        return None
    count = round(sum(host.not_reading or 0 for host in hosts)) or 1
    return Finding(
        "slow_reader",
        f"Clients on {_named(hosts)} do not read their results: {wording.waiting(count, 'connection')} to send.",
        (*wording.sent_by(top), "Their receive buffers are full, so neither the server nor the network is the limit."),
        "Look at what those clients do between rows, and at their host. Their statements keep their locks meanwhile.",
        count,
        statement=top.statement,
        object=hosts[0].address,
        load=top.load,
    )


def _listen_queue(facts: Facts, thresholds: Thresholds) -> Finding | None:
    queue = facts.network and facts.network.listen_queue
    if not queue or queue.dropped < thresholds["per_s"]:
        return None
    back_log = facts.activity.setting("back_log") or ""
    is_capped = back_log.isdecimal() and int(back_log) > queue.most
    return Finding(
        "listen_queue",
        f"The listen queue overflows: {number(queue.dropped)} attempts to connect are dropped a second.",
        (
            f"It holds {queue.most}, and {queue.waiting} wait in it now. A dropped client tries again after "
            f"{latency(_FIRST_SYN_TIMEOUT_S)} or more.",
            f"The server accepts {number(facts.now.rates.get('connections'))} connections a second.",
        ),
        f"Have the clients keep their connections. Raise {'net.core.somaxconn' if is_capped else 'back_log'}, "
        "which takes effect when the server restarts.",
        severity=SLOW if facts.now.rates.get("connections") else STALLED,
        object="back_log",
        tier=None if facts.now.rates.get("connections") else Tier.SYMPTOM,
        time_outside=queue.dropped * _FIRST_SYN_TIMEOUT_S,
    )


def _proxied_clients(facts: Facts, _: Thresholds) -> Finding | None:
    if not (facts.network and facts.network.proxies):
        return None
    advice = "If users wait while the server is calm, look at the proxy's queue and its limit on connections."
    return Finding("proxied_clients", clients_behind(facts.network.proxies), (), advice)


CAUSES = (
    Cause(
        "network_congestion",
        _congestion,
        Tier.CAUSE,
        "Queues add `delay_ms` to the round trip of three connections, while data waits or since dbtop began. "
        "In this box's own queue for a full link, a twentieth of that",
        trap="Statements are as quick as ever",
        for_s=2,
        explains=(NETWORK,),
        is_proof=True,
        thresholds={"delay_ms": Threshold(60, "What queues add to a round trip")},
        brings_about=("row_lock", "hot_row"),
        probes=(Probe("network", lambda facts, _: facts.has_throughput_dipped or bool(facts.suffered)),),
        is_else_insight=True,
    ),
    Cause(
        "packet_loss",
        _packet_loss,
        Tier.CAUSE,
        f"`lost_share` of the segments to a host, and {_FEWEST_RETRANSMITS_PER_S} a second, are sent again",
        trap="Only the tail of the clients' latency shows it",
        explains=(NETWORK,),
        is_proof=True,
        thresholds={"lost_share": Threshold(0.01, "The share of segments that are sent again")},
        yields_to=("network_congestion",),
        is_else_insight=True,
    ),
    Cause(
        "slow_reader",
        _slow_reader,
        Tier.CAUSE,
        "Statements wait to send, and their clients' receive buffers are full",
        trap="It resembles a slow network",
        explains=(NETWORK,),
        is_else_insight=True,
    ),
    Cause(
        "listen_queue",
        _listen_queue,
        Tier.CAUSE,
        "The kernel drops `per_s` attempts to connect, as the server's listen queue is full",
        trap="The server never sees those clients",
        explains=(),
        is_proof=True,
        thresholds={"per_s": Threshold(1, "Attempts to connect that are dropped")},
        variables=("back_log",),
    ),
    Cause("proxied_clients", _proxied_clients, Tier.INSIGHT, "A proxy on this box has connections to the server"),
)
