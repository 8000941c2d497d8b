"""Loop devices to freeze, fill, throttle and hang. Only those made here are ever touched."""

import contextlib
import fcntl
import itertools
import mmap
import os
import random
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .needs import Unavailable, root, run, tool, until
from .programs import build, running

_LOOP_CTL_ADD, _LOOP_CTL_REMOVE = 0x4C80, 0x4C81
_LOOP_SET_FD, _LOOP_CLR_FD = 0x4C00, 0x4C01
_FIFREEZE, _FITHAW = 0xC0045877, 0xC0045878
_BLKIO = Path("/sys/fs/cgroup/blkio")


def _thawed_at_last(mount):
    """If this process is killed, the closing pipe still thaws the filesystem."""
    thaw = ["sh", "-c", 'read _; exec "$0" -u "$1"', tool("fsfreeze"), mount]
    return subprocess.Popen(thaw, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True)


@contextlib.contextmanager
def frozen(mount):
    with _thawed_at_last(mount):
        run("fsfreeze", "-f", mount)
        yield


def _retried(action):
    def attempt():
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            action()
            return True

    until(attempt, "a device to be released", pause=0.1)


def _added(control, number):
    with contextlib.suppress(FileExistsError):
        return fcntl.ioctl(control, _LOOP_CTL_ADD, number)


@contextlib.contextmanager
def _loop_device(image, *, direct):
    """Yields the name of a new device."""
    with open("/dev/loop-control") as control, contextlib.ExitStack() as undo:
        number = next(n for n in range(100, 1000) if _added(control, n))
        undo.callback(_retried, lambda: fcntl.ioctl(control, _LOOP_CTL_REMOVE, number))
        run("losetup", f"--direct-io={'on' if direct else 'off'}", f"/dev/loop{number}", image)
        undo.callback(run, "losetup", "-d", f"/dev/loop{number}")
        yield f"loop{number}"


@contextlib.contextmanager
def slow_disk():
    """The name of a device that serves 6 requests at once, in 8 ms each, whatever the machine's own disk does."""
    root("to make a loop device")
    with tempfile.TemporaryDirectory(prefix="dbtop-disk-") as folder, contextlib.ExitStack() as undo:
        (mount := Path(folder, "mount")).mkdir()
        program = build("slow_disk", Path(folder, "slow_disk"), "-D_FILE_OFFSET_BITS=64", libraries=["-lfuse3"])
        undo.enter_context(running(program, "-f", mount))
        until((mount / "image").exists, "the filesystem")
        undo.callback(_retried, lambda: run("umount", mount))
        yield undo.enter_context(_loop_device(mount / "image", direct=True))


class LoopDisk:
    """A new loop device, whose counters start at zero, with ext4 on it."""

    def __init__(self, megabytes, parent=None, direct=False):
        root("to make a loop device")
        if not os.path.exists("/dev/loop-control"):
            raise Unavailable("this kernel offers no loop devices")
        self._megabytes, self._parent, self._direct = megabytes, parent, direct

    def __enter__(self):
        with contextlib.ExitStack() as undo:
            folder = Path(undo.enter_context(tempfile.TemporaryDirectory(prefix="dbtop-disk-", dir=self._parent)))
            image = folder / "image"
            with image.open("wb") as file:
                file.truncate(self._megabytes << 20)
            self.name = undo.enter_context(_loop_device(image, direct=self._direct))
            self.device = f"/dev/{self.name}"
            run("mkfs.ext4", "-q", "-m0", "-E", "lazy_itable_init=0,lazy_journal_init=0", self.device)
            self.mount = Path(undo.enter_context(tempfile.TemporaryDirectory(prefix="dbtop-mount-")))
            run("mount", self.device, self.mount)
            undo.callback(_retried, lambda: run("umount", self.mount))
            self.number = Path(f"/sys/block/{self.name}/dev").read_text().strip()
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_):
        self._undo.close()

    def frozen(self):
        return frozen(self.mount)

    @contextlib.contextmanager
    def full(self):
        filler = self.mount / "filler"
        try:
            with filler.open("wb", buffering=0) as file:
                for _ in range(3):  # Space that was reserved for delayed writes comes back.
                    for step in (1 << 24, 1 << 20, 1 << 12):
                        with contextlib.suppress(OSError):
                            while True:
                                os.posix_fallocate(file.fileno(), os.fstat(file.fileno()).st_size, step)
                    time.sleep(0.05)
            yield
        finally:
            filler.unlink()


@contextlib.contextmanager
def delayed(outer, seconds):
    """Each write of a device whose image lies on `outer` takes about this long, by freezing and thawing that."""
    stop, descriptor = threading.Event(), os.open(outer.mount, os.O_RDONLY)

    def delay():
        while not stop.wait(0.0005):
            fcntl.ioctl(descriptor, _FIFREEZE, 0)
            time.sleep(seconds)
            fcntl.ioctl(descriptor, _FITHAW, 0)

    with _thawed_at_last(outer.mount), ThreadPoolExecutor(1) as pool:
        delaying = pool.submit(delay)
        try:
            yield
        finally:
            stop.set()
            delaying.result()
            os.close(descriptor)


@contextlib.contextmanager
def throttled(pid, disk, most, unit="iops"):
    """Yields the file that lists the group's processes."""
    if not _BLKIO.is_dir():
        raise Unavailable("throttling needs the cgroup v1 blkio controller")
    group = Path(tempfile.mkdtemp(prefix="dbtop-", dir=_BLKIO))
    limits = [group / f"blkio.throttle.{direction}_{unit}_device" for direction in ("read", "write")]
    try:
        (group / "cgroup.procs").write_text(str(pid))
        for limit in limits:
            limit.write_text(f"{disk.number} {most}")
        yield group / "cgroup.procs"
    finally:
        for limit in limits:
            limit.write_text(f"{disk.number} 0")
        with contextlib.suppress(ProcessLookupError):
            (_BLKIO / "cgroup.procs").write_text(str(pid))
        _retried(group.rmdir)


@contextlib.contextmanager
def busy_devices(count):
    """Bare loop devices, each of which is read and written a few times a second."""
    root("to make loop devices")
    numbers, descriptors, stop = [], [], threading.Event()

    def keep_busy():
        page, chance = mmap.mmap(-1, 4096), random.Random(1)
        while not stop.wait(0.5):
            for descriptor in descriptors:
                for _ in range(chance.randrange(1, 2 + 400 // count)):
                    chance.choice((os.preadv, os.pwritev))(descriptor, [page], 0)

    def remove(number):
        _retried(lambda: fcntl.ioctl(control, _LOOP_CTL_REMOVE, number))

    with open("/dev/loop-control") as control, tempfile.TemporaryFile() as image, ThreadPoolExecutor(64) as pool:
        image.truncate(1 << 20)
        try:
            for number in itertools.islice((n for n in range(1000, 9000) if _added(control, n)), count):
                numbers.append(number)
                descriptors.append(os.open(f"/dev/loop{number}", os.O_RDWR | os.O_DIRECT))
                fcntl.ioctl(descriptors[-1], _LOOP_SET_FD, image.fileno())
            load = pool.submit(keep_busy)
            try:
                yield
            finally:
                stop.set()
                load.result()
        finally:
            for descriptor in descriptors:
                fcntl.ioctl(descriptor, _LOOP_CLR_FD)
                os.close(descriptor)
            list(pool.map(remove, numbers))


def fio_command(path, depth, *more, mode="randread", size="256M", seconds=600):
    return [
        tool("fio"), "--name=load", f"--filename={path}", f"--size={size}", f"--rw={mode}", "--bs=16k", "--direct=1",
        "--ioengine=libaio", f"--iodepth={depth}", "--time_based", f"--runtime={seconds}", "--thread",
        "--output=/dev/null", *more,
    ]  # fmt: skip
