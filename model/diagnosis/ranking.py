"""The order of findings: by tier, and then by the load that each accounts for."""

from collections import Counter
from collections.abc import Mapping, Sequence

from .finding import Finding

_ALIKE = 1.25  # Sampled loads that are this close would swap places from tick to tick.


def ranked(findings: Sequence[Finding], effects: Mapping[str, Sequence[str]] = {}) -> tuple[Finding, ...]:
    """Those whose loads are alike keep their order. A lock whose holder waits for another follows that one.

    `effects` has the causes that each brings about.
    """
    roots = {f.cause: next(filter(f.is_effect_of, findings), f).cause for f in findings}
    behind: Counter[str | None] = Counter()
    for finding in findings:
        behind[roots[finding.cause]] += finding.weight  # type: ignore[assignment]
    # A holder that is idle would keep its lock on the quickest of servers, so no other cause can claim that load.
    kept = sum(behind[f.cause] for f in findings if f.is_root and roots[f.cause] == f.cause)
    claims = {f.cause: behind[roots[f.cause]] - kept * f.claims_all for f in findings}
    left = sorted(findings, key=lambda f: (f.tier, roots[f.cause] != f.cause))
    ordered = []
    while left:
        peers = [finding for finding in left if finding.tier == left[0].tier]
        most = max(claims[finding.cause] for finding in peers)
        first = next(f for f in peers if claims[f.cause] >= min(most, most / _ALIKE))
        ordered.append(next((f for f in left if first.cause in effects.get(f.cause, ())), first))
        left.remove(ordered[-1])
    return tuple(ordered)
