"""Every source. To add one, declare it in its own module and list it here."""

from ..collectors.disks import diskstats, storage, tracer
from ..collectors.mysql import (
    all_status,
    client_errors,
    error_log,
    file_io,
    group,
    identities,
    idle_transactions,
    innodb_status,
    memory,
    poller,
    progress,
    replication,
    variables,
)
from ..collectors.network import watcher as network
from ..collectors.process import host, limits, neighbours, watcher
from ..collectors.profile import connections, threads
from ..collectors.statements import figures, totals
from ..collectors.tuning import inspector

SOURCES = (
    diskstats.SOURCE,
    tracer.SOURCE,
    host.SOURCE,
    watcher.SOURCE,
    storage.SOURCE,
    limits.SOURCE,
    neighbours.SOURCE,
    poller.SOURCE,
    network.SOURCE,
    identities.SOURCE,
    figures.SOURCE,
    totals.SOURCE,
    inspector.SOURCE,
    file_io.SOURCE,
    replication.SOURCE,
    idle_transactions.SOURCE,
    memory.SOURCE,
    progress.SOURCE,
    group.SOURCE,
    variables.SOURCE,
    client_errors.SOURCE,
    error_log.SOURCE,
    all_status.SOURCE,
    innodb_status.SOURCE,
    connections.SOURCE,
    threads.SOURCE,
)
"""In the order in which they are read. The last two never end."""
