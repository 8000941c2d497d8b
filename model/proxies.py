"""What a proxy hides, whether it stands between the server and dbtop or between the server and its clients."""

from .text import counted

PROXY_NAMES = ("haproxy", "proxysql", "maxscale", "mysqlrouter")
"""Of their processes."""

DBTOP_BEHIND_PROXY = (
    "dbtop reaches the server through a proxy or a forwarded port. That hides the server's box, disks and stacks, and "
    "another connection, such as the one for a KILL, may reach another server. Run dbtop on the server's own box."
)


def clients_behind(proxies: dict[str, int]) -> str:
    through = " and ".join(f"{name} ({counted(count, 'connection')})" for name, count in proxies.items())
    return (
        f"Clients come through {through}. That hides their own addresses, their side of the network, "
        "and any time that they queue in the proxy."
    )
