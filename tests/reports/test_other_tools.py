"""What dbtop writes for pprof and for Prometheus, read by those tools."""

import re
import subprocess
from collections import Counter

import pytest

from lab.builds import unpacked
from lab.needs import tool
from lab.programs import DBTOP, ROOT, dbtop
from lab.recordings import DATA, DEMO

RULES = ROOT / "docs/dbtop-alerts.yml"


@pytest.mark.parametrize(
    "words", [("pmp", DATA / "gdb-full-mariadb1011.txt"), ("profile", DEMO)], ids=["pmp", "profile"]
)
def test_pprof_reads_the_same_stacks_and_counts(tmp_path, words):
    (tmp_path / "p").write_bytes(subprocess.check_output([DBTOP, *words, "--format", "pprof"]))
    traces = subprocess.check_output([tool("go"), "tool", "pprof", "-traces", "-unit=ms", tmp_path / "p"], text=True)
    theirs, ours = Counter(), Counter()
    for count, frames in re.findall(r"^-+\+-+\n +(\d+)(?:ms)? +((?:.*\n)+?)(?=-+\+)", traces, re.MULTILINE):
        theirs[",".join(frames.split())] += int(count)
    for count, stack in (row.split() for row in dbtop(*words, "--format", "pmp").stdout.splitlines()):
        ours[stack] += int(count)
    assert theirs == ours and len(ours) > 5


def test_promtool_tests_the_rules_and_their_metrics_exist():
    promtool = unpacked("prometheus") / "usr/bin/promtool"
    tested = subprocess.run([promtool, "test", "rules", DATA / "alerts-test.yml"], capture_output=True, text=True)
    assert tested.returncode == 0, tested.stdout + tested.stderr
    alerts = re.findall(r"alert: (\w+)", RULES.read_text())
    assert all(f"alertname: {alert}" in (DATA / "alerts-test.yml").read_text() for alert in alerts)
    written = (ROOT / "export/prometheus.py").read_text()
    assert all(f'"{name}"' in written for name in re.findall(r"\bdbtop_(\w+)", RULES.read_text()))
