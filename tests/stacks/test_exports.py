"""Each export, read by a real consumer or checked against its schema."""

import json
import subprocess
import tarfile
from xml.etree import ElementTree

import jsonschema

from lab.builds import CACHE
from lab.needs import tool
from lab.programs import ROOT, dbtop

DUMP = ROOT / "tests/data/eu-stack-source-mysql84.txt"
SPEEDSCOPE = "1.22.2"


def speedscope_schema():
    archive = CACHE / f"speedscope-{SPEEDSCOPE}.tgz"
    if not archive.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        subprocess.run([tool("npm"), "pack", "--ignore-scripts", f"speedscope@{SPEEDSCOPE}"], cwd=CACHE, check=True)
    with tarfile.open(archive) as package:
        return json.load(package.extractfile("package/dist/release/file-format-schema.json"))


def test_speedscope_follows_its_schema():
    document = json.loads(dbtop("pmp", DUMP, "--format", "speedscope").stdout)
    jsonschema.validate(document, speedscope_schema())
    (profile,) = document["profiles"]
    assert sum(profile["weights"]) == profile["endValue"] == 33
    assert document["shared"]["frames"][profile["samples"][0][0]]["name"] == "__clone3"


def test_folded_is_read_by_flamegraph_pl_and_by_dbtop():
    folded = dbtop("pmp", DUMP, "--format", "folded").stdout
    assert dbtop("pmp", input=folded).stdout == dbtop("pmp", DUMP).stdout
    tool("nytprofhtml")  # Its package brings flamegraph.pl.
    script = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
    drawn = subprocess.run(["perl", script], input=folded, capture_output=True, text=True, check=True)
    assert ("all (33 samples" in drawn.stdout, drawn.stderr) == (True, "")


def test_svg_renders_and_keeps_names_as_text():
    hostile = "x&y\"'\x01]]&gt"
    svg = dbtop("pmp", "--format", "svg", input=f"main;{hostile} 3\nmain;<script> 1\n").stdout
    root = ElementTree.fromstring(svg)
    widths = {g.get("data-name"): float(g[1].get("width")) for g in root.findall("{*}g")}
    assert widths == {"all": 1180, "main": 1180, hostile.replace("\x01", "?"): 885, "<script>": 295}
    assert len(root.findall(".//{*}script")) == 1
    assert "href" not in svg
    png = subprocess.run([tool("rsvg-convert")], input=svg.encode(), capture_output=True, check=True).stdout
    assert png.startswith(b"\x89PNG")
