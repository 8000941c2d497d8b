"""What a test needs from the machine. Without it a test skips, except in CI, where it fails."""

import os
import shutil
import subprocess
import time

GUEST_TEMPLATE = os.environ.get("DBTOP_GUEST_TEMPLATE")
"""Set in the lab's virtual machines alone, to a small data directory."""


class Unavailable(Exception):
    pass


def tool(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    if path is None:
        raise Unavailable(f"{name} is not installed; scripts/test installs it when run as root")
    return path


def run(name, *arguments):
    environment = os.environ | {"MDADM_NO_UDEV": "1"}
    subprocess.run([tool(name), *map(str, arguments)], check=True, stdout=subprocess.DEVNULL, env=environment)


def root(why):
    if os.geteuid():
        raise Unavailable(f"needs root {why}")


def until(condition, what, timeout=30, pause=0.05):
    """The first true result."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(pause)
    return result
