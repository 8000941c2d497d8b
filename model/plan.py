"""What is worth its cost next."""

from msgspec import Struct
from msgspec.structs import replace

Subject = tuple[str, str | None]
"""A statement and its schema."""


class Plan(Struct, frozen=True):
    is_calm: bool = False
    """There is a baseline, and nothing has departed from it for a while."""
    stalled: bool = False
    """Something looks wrong, and is worth watching closely."""
    stacks: bool = False
    threads: bool = False
    """Thread states on every tick, however many threads there are."""
    sessions: bool = True
    """The active connections."""
    row_locks: bool = False
    metadata_locks: bool = False
    transactions: bool = False
    """Every open one, for the oldest snapshot or for the holder behind short waits."""
    holders: tuple[int, ...] = ()
    """The connections whose last statements and program are wanted."""
    errors: bool = False
    """Which errors clients get."""
    changes: bool = False
    """Whether a global variable has just changed."""
    neighbours: bool = False
    """What the box's other processes take."""
    idle_transactions: bool = False
    network: bool = False
    """The clients' sockets at every tick."""
    memory: bool = False
    """Which allocators and connections have the server's memory."""
    group: bool = False
    """The members of the server's replication group."""
    jobs: bool = False
    """How far each ALTER has got."""
    all_status: bool = False
    """Every status counter, often, as the user looks at them."""
    innodb_status: bool = False
    """Likewise the text of InnoDB's status."""
    prepared: bool = False
    """Which of the transactions are prepared XA transactions, though nobody waits for them."""
    sparingly: bool = False
    """A crowd of clients is being served, on cores that have no time to spare for dbtop."""
    cores_are_full: bool = False
    """Clients queue for the cores, so whatever dbtop takes is taken from them."""
    call_ages: bool = False
    """Clients fill the cores, and only the time of their calls tells a slow server from a busy one."""
    figures_closely: bool = False
    """The statements' figures at every tick, as one of them may have changed."""
    samples_closely: bool = False
    """More samples, as a statement has begun to scan and only they can tell which."""
    inspected: tuple[Subject, ...] = ()
    """The statements for which a real call and their tables' definitions are wanted."""
    suspected: tuple[str, ...] = ()
    """Those of them that findings name. What was read of these before the trouble is out of date."""
    explained: tuple[tuple[str, float], ...] = ()
    """Those whose plan the user has asked for, each with the time of asking."""
    tails: bool = False
    """The spread of the calls' times at every reading, as the user looks at a short range."""
    totals: bool = False
    """The statements' figures since the server started."""
    redo_closely: bool = False
    storage_suspect: bool = True
    """No query may need a temporary table, which would hang with the storage."""
    storage_hangs: bool = True
    """Even a buffered write may never return. Storage that is only slow is `storage_suspect` alone."""


class Wishes(Struct, frozen=True):
    """What the user looks at, which no diagnosis would ask for."""

    inspected: tuple[Subject, ...] = ()
    explained: tuple[tuple[str, float], ...] = ()
    tails: bool = False
    totals: bool = False
    probes: tuple[str, ...] = ()
    """Flags of the plan."""
    holders: tuple[int, ...] = ()

    def added_to(self, plan: Plan) -> Plan:
        own = dict(self.inspected)
        inspected = (*self.inspected, *(subject for subject in plan.inspected if subject[0] not in own))
        holders = tuple(dict.fromkeys((*plan.holders, *self.holders)))
        is_calm = plan.is_calm and self == Wishes()
        plan = replace(plan, is_calm=is_calm, holders=holders, **dict.fromkeys(self.probes, True))
        return replace(plan, inspected=inspected, explained=self.explained, tails=self.tails, totals=self.totals)
