"""Every source. To add one, declare it in its own module and list it here."""

from ..collectors.disks import diskstats, storage
from ..collectors.mysql import all_status, digests, identities, poller
from ..collectors.process import host, neighbours, watcher
from ..collectors.profile import connections, threads

SOURCES = (
    diskstats.SOURCE,
    host.SOURCE,
    watcher.SOURCE,
    storage.SOURCE,
    neighbours.SOURCE,
    poller.SOURCE,
    connections.SOURCE,
    threads.SOURCE,
    identities.SOURCE,
    digests.SOURCE,
    all_status.SOURCE,
)
