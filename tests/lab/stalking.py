"""Collections that the real pt-stalk makes during a stall."""

import contextlib
import os
import subprocess
import time

from . import stalls
from .builds import program
from .needs import tool
from .slowdowns import staging

CAUSES = {
    "row_lock": "row_lock",
    "metadata_lock": "metadata_lock",
    "global_lock": "global_lock",
    "redo": "redo_full",
    "dropped_index": "full_scan",
}


@contextlib.contextmanager
def _stalled(name, flavour):
    """Yields the server, and the connection at the root if there is one."""
    if name in stalls.SCENARIOS:
        with stalls.staged(name, flavour) as (stage, stall), stall:
            yield stage.server, stage.culprit
    else:
        with staging.staged(name, flavour) as (lab, begin):
            begin()
            yield lab.server, lab.culprit


def stalk(name, flavour, folder, seconds=8):
    """Returns the connection at the root."""
    with _stalled(name, flavour) as (server, culprit):
        time.sleep(3)
        for tool_name in ("mysql", "mysqladmin"):
            (client := server.folder / tool_name).write_text(
                f'#!/bin/sh\nexec {program(flavour, tool_name)} --no-defaults "$@"\n'
            )
            client.chmod(0o755)
        clients = {"PATH": f"{server.folder}:{os.environ['PATH']}"}
        own = ("--dest", folder, "--pid", server.folder / "pt-stalk.pid", "--log", server.folder / "pt-stalk.log")
        command = [tool("pt-stalk"), "--config", "/dev/null", "--no-stalk", "--run-time", str(seconds), *own]
        with (server.folder / "pt-stalk.out").open("w") as said:
            arguments = [*command, "--iterations", "1", "--sleep", "0", "--", "-uroot", "-S", server.socket]
            subprocess.run(arguments, env=os.environ | clients, check=True, stdout=said, stderr=said, timeout=120)
        return culprit
