"""Builds that several test files use, made once in a run although the files run in parallel."""
import atexit
import contextlib
import fcntl
import functools
import os
import shutil
import tempfile
from pathlib import Path


@functools.cache
def root():
    """`meson test` names a folder, which it empties first. A plain pytest run makes its own."""
    if named := os.environ.get("COREWALK_SHARED_BUILDS"):
        Path(named).mkdir(exist_ok=True)
        return Path(named).resolve()
    folder = Path(tempfile.mkdtemp(prefix="corewalk-")).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@contextlib.contextmanager
def lock(name):
    with open(root() / f"{name}.lock", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def folder(name, make):
    """The folder that `make(folder)` filled, for this test file or another. Do not write to it."""
    path, done = root() / name, root() / f"{name}.done"
    with lock(name):
        if not done.exists():
            shutil.rmtree(path, ignore_errors=True)
            path.mkdir()
            make(path)
            done.touch()
    return path
