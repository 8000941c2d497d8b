"""Where the servers and other tools under test come from. Each is fetched once, into a cache."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from .needs import Unavailable, root, tool

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "dbtop-tests"
CONDA_PACKAGES = {
    "mysql-5.7": ["mysql=5.7"],
    "mysql-8.0": ["mysql-server=8.0.28"],
    "mysql-8.4": ["mysql-server=8.4", "mysql-client=8.4"],
    "mysql-9": ["mysql-server=9"],
}
DEBIAN_RELEASES = {"mariadb-10.5": "bullseye", "mariadb-11.8": "trixie"}
MAIN_FLAVOURS = ["mysql-8.4", "mariadb"]
ALL_FLAVOURS = [*CONDA_PACKAGES, "mariadb", *DEBIAN_RELEASES]


def is_mariadb(flavour):
    return flavour.startswith("mariadb")


def program(flavour, name):
    if not is_mariadb(flavour):
        return str(conda_prefix(flavour, "mysqld", CONDA_PACKAGES[flavour]) / "bin" / name)
    if name == "mysqladmin":
        return str(unpacked("mariadb-client") / "usr/bin/mariadb-admin")
    name = {"mysqld": "mariadbd", "mysql": "mariadb"}.get(name, name)
    return _in_debian_release(flavour, name) if flavour in DEBIAN_RELEASES else tool(name)


def own_paths(flavour):
    """Some of conda-forge's builds look for their plugins and messages in the wrong place."""
    prefix = CACHE / flavour
    return (
        [] if is_mariadb(flavour) else [f"--plugin-dir={prefix}/lib/plugin", f"--lc-messages-dir={prefix}/share/mysql"]
    )


def conda_prefix(name, binary, packages):
    prefix = CACHE / name
    if not (prefix / "bin" / binary).exists():
        if not shutil.which("micromamba"):
            raise Unavailable(f"{name} comes from conda-forge, and micromamba is not installed")
        install = ["micromamba", "create", "-yq", "-p", prefix, "--override-channels", "-c", "conda-forge"]
        subprocess.run([*install, *packages], check=True)
    return prefix


def _in_debian_release(flavour, name):
    """A script that becomes the program, inside another Debian release that shares our temporary files."""
    root("for a chroot")
    system, data = CACHE / flavour, CACHE / f"data-{flavour}"
    if not (system / "complete").exists():
        shutil.rmtree(system, ignore_errors=True)
        packages = "mariadb-server-core" + ("-10.5" if flavour == "mariadb-10.5" else "")
        bootstrap = [tool("debootstrap"), "--variant=minbase", DEBIAN_RELEASES[flavour], system]
        install = ["chroot", system, "apt-get", "install", "-y", "--no-install-recommends", packages]
        for command in (bootstrap, [*install, packages.replace("server", "client")]):
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        (system / "complete").touch()
    shared = shlex.join(map(str, ("/proc", "/sys", "/dev", tempfile.gettempdir(), data)))
    inside = (
        'root=$1; shift; mount --bind "$root" "$root"; '
        f'for d in {shared}; do mkdir -p "$d" "$root$d"; mount --rbind "$d" "$root$d"; done; exec chroot "$root" "$@"'
    )
    script = system / f"run-{name}"
    command = [tool("unshare"), "--mount", "sh", "-ec", inside, "-", str(system), name]
    script.write_text(f'#!/bin/sh\nPATH=/usr/sbin:/usr/bin:/sbin:/bin exec {shlex.join(command)} "$@"\n')
    script.chmod(0o755)
    return str(script)


def unpacked(package):
    """A Debian package's files. Installing it would start a system service."""
    place = CACHE / package
    if not place.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            download = [tool("apt-get"), "download", package]
            if subprocess.run(download, cwd=folder, capture_output=True).returncode:
                root("to update the package lists")
                subprocess.run(["apt-get", "update", "-qq"], check=True)
                subprocess.run(download, cwd=folder, check=True)
            subprocess.run(["dpkg-deb", "-x", next(Path(folder).glob("*.deb")), place], check=True)
    return place
