"""A machine of the tests' own for the hook: /run, /var/lib and /var/log in a mount namespace."""
import json
import os
import shutil
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from support import journal
from support.harness import COREWALK, CORPUS, build, crash, run

ALICE, BOB = 61001, 61002
GONE = 4194303  # a pid that no process has
UNLIMITED = 2**64 - 1
NOW = 1750000000
BOOT = "0123456789abcdef0123456789abcdef"
CORES = "/var/lib/systemd/coredump"
CRASHER = CORPUS / "hook" / "crasher.c"
SIGNALS = {"null": 11, "abort": 6, "divide": 8}
CULPRITS = {"null": "store_row", "abort": "check_row", "divide": "share_row"}

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")


def open_folder():
    """A temporary folder that other users can enter, unlike pytest's."""
    folder = tempfile.TemporaryDirectory(prefix="corewalk-")
    os.chmod(folder.name, 0o755)
    return folder


def as_user(uid, groups=()):
    if uid == os.geteuid():
        return []
    membership = f"--groups={','.join(map(str, groups))}" if groups else "--clear-groups"
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", membership]


class Specimens:
    """corewalk, a program that crashes and its cores, where every user can read them."""

    def __init__(self, folder):
        self.corewalk = Path(shutil.copy(COREWALK, folder))
        self.program = build(CRASHER, folder, "-g", name="crasher")
        notes = run("readelf", "-n", self.program).stdout
        self.build_id = bytes.fromhex(notes.split("Build ID:")[1].split()[0])
        self.cores = {way: crash(folder, self.program, way).rename(Path(folder, way))
                      for way in SIGNALS}


@pytest.fixture(scope="session")
def specimens():
    with open_folder() as folder:
        yield Specimens(folder)


def let_read(path, uid):
    """The access list that systemd-coredump gives an ordinary process's core."""
    entries = [(1, 6, -1), (2, 4, uid), (4, 4, -1), (16, 4, -1), (32, 0, -1)]
    os.setxattr(path, "system.posix_acl_access",
                struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries))


class Store:
    """A store at a path of its own, filled through --pipe."""

    def __init__(self, folder, specimens):
        self.folder = Path(folder)
        self.specimens = specimens
        self.path = self.folder / "store"
        self.flags = ["--store", self.path]
        self.clock = NOW

    def command(self, name, *arguments, user=None):
        return [*as_user(os.geteuid() if user is None else user), self.specimens.corewalk, name,
                *self.flags, *arguments]

    def run(self, name, *arguments, user=None, **options):
        return run(*self.command(name, *arguments, user=user), cwd=self.folder, **options)

    def pipe_command(self, way="null", *flags, pid=GONE, uid=None, limit=UNLIMITED, dumpable=1,
                     signal=None, pidfd=""):
        uid = os.geteuid() if uid is None else uid
        self.clock += 1
        return self.command("hook", *flags, "--pipe", pid, uid, uid, signal or SIGNALS[way],
                            self.clock, limit, dumpable, pidfd)

    def pipe(self, way="null", *flags, core=None, status=0, pass_fds=(), **facts):
        """Feeds a core through a real pipe; returns the crash's id, or else the complaint."""
        result = subprocess.run(
            list(map(str, self.pipe_command(way, *flags, **facts))), capture_output=True,
            input=self.specimens.cores[way].read_bytes() if core is None else core, timeout=120,
            pass_fds=pass_fds)
        assert result.returncode == status, result.stderr
        return result.stderr.decode() if status else result.stdout.split()[0].decode()

    def buckets(self, user=None):
        listing = json.loads(self.run("list", "--json", user=user).stdout)
        assert listing["errors"] == []
        return listing["buckets"]

    def count(self, user=None):
        return sum(bucket["count"] for bucket in self.buckets(user))

    def show(self, *arguments, user=None):
        return json.loads(self.run("show", "--json", *arguments, user=user).stdout)

    def ids(self, suffix):
        return {path.stem for path in self.path.glob(f"*/????????????{suffix}")}


class Machine(Store):
    """The default store, and a journal and cores as systemd-coredump leaves them."""

    def __init__(self, folder, specimens):
        super().__init__(folder, specimens)
        self.flags = []
        self.path = self.folder / "var/lib/corewalk"
        self.journal = self.folder / "run/log/journal"
        self.entries = 0
        for name in (CORES[1:], "var/log", "run/log/journal", "run/systemd/journal"):
            (self.folder / name).mkdir(parents=True)

    def command(self, name, *arguments, user=None):
        script = 'for d in run var/lib var/log; do mount -n -B "$0/$d" "/$d" || exit 9; done\n'
        return ["unshare", "--mount", "sh", "-c", script + 'exec "$@"', self.folder,
                *super().command(name, *arguments, user=user)]

    def file(self, path):
        return self.folder / path[1:]

    def entry(self, way="null", uid=ALICE, core=True, readable=True, **changes):
        """The fields for a new crash, whose core is put in place. None removes a field."""
        self.clock += 1
        pid = self.clock - NOW + 5000
        fields = {
            "MESSAGE_ID": "fc2e22bc6ee647b6b90729ab34a250b1", "_UID": uid,
            "_SYSTEMD_UNIT": "systemd-coredump@0-1-0.service",
            "_EXE": "/usr/lib/systemd/systemd-coredump",
            "MESSAGE": f"Process {pid} (crasher) of user {uid} dumped core.",
            "COREDUMP_PID": pid, "COREDUMP_UID": uid, "COREDUMP_GID": uid,
            "COREDUMP_SIGNAL": SIGNALS[way], "COREDUMP_TIMESTAMP": self.clock * 10**6,
            "COREDUMP_RLIMIT": UNLIMITED, "COREDUMP_COMM": "crasher",
            "COREDUMP_EXE": self.specimens.program, "COREDUMP_ENVIRON": "TOKEN=hunter2"}
        if core:
            name = f"{CORES}/core.crasher.{uid}.{BOOT}.{pid}.{self.clock * 10**6}.zst"
            run("zstd", "-q", self.specimens.cores[way] if core is True else core, "-o",
                self.file(name))
            self.file(name).chmod(0o640)
            if readable:
                let_read(self.file(name), uid)
            fields["COREDUMP_FILENAME"] = name
        return {key: value for key, value in (fields | changes).items() if value is not None}

    def log(self, *entries):
        """Writes the entries to a new journal file, and returns that."""
        records = []
        for fields in entries:
            self.entries += 1
            records.append((time.time_ns() // 1000 + self.entries, self.entries, [
                f"{key}=".encode() + (value if isinstance(value, bytes) else str(value).encode())
                for key, value in {"_BOOT_ID": BOOT, **fields}.items()]))
        draft = self.folder / f"{self.entries}.journal"
        journal.write(draft, bytes.fromhex(BOOT), records)
        draft.chmod(0o640)
        return draft.rename(self.journal / draft.name)

    def hook(self, *flags, **options):
        """The ids of the crashes that it stored."""
        return [line.split()[0] for line in self.run("hook", *flags, **options).stdout.splitlines()]


@pytest.fixture
def store(specimens):
    with open_folder() as folder:
        yield Store(folder, specimens)


def require_mounts():
    if os.geteuid() != 0 or run("unshare", "--mount", "true", status=None).returncode:
        pytest.skip("needs root, and a mount namespace")


@pytest.fixture
def machine(specimens):
    require_mounts()
    with open_folder() as folder:
        yield Machine(folder, specimens)
