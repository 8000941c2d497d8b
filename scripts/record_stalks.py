"""Renews the collections of pt-stalk that the tests read. Run as root, after scripts/test has set up the lab.

Only the files that dbtop reads are kept.
"""

import io
import sys
import tarfile
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from dbtop.importers.captures.files import READ_OF_PT_STALK
from lab.anonymous import become_anonymous
from lab.builds import MAIN_FLAVOURS
from lab.recordings import DATA
from lab.stalking import CAUSES, stalk

become_anonymous()
for name in sys.argv[1:] or CAUSES:
    for flavour in MAIN_FLAVOURS:
        with tempfile.TemporaryDirectory() as folder:
            culprit = stalk(name, flavour, folder)
            (DATA / "pt-stalk").mkdir(exist_ok=True)
            with tarfile.open(DATA / f"pt-stalk/{name}-{flavour}.tar.xz", "w:xz") as archive:
                for path in sorted(Path(folder).iterdir()):
                    if READ_OF_PT_STALK.fullmatch(path.name[20:]):
                        text = path.read_bytes()
                        entry = tarfile.TarInfo(f"root-{culprit or 0}/{path.name}")
                        entry.size = len(text)
                        archive.addfile(entry, io.BytesIO(text))
