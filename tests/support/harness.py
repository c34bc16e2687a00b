"""Builds programs, crashes them and runs corewalk, for the end-to-end tests."""
import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT / "tests" / "corpus"
BUILD = Path(os.environ.get("COREWALK_BUILD", ROOT / "build")).resolve()
COREWALK = Path(os.environ.get("COREWALK", BUILD / "src" / "corewalk")).resolve()
# Optimised code in which every call in the source is still a frame.
KEEP_FRAMES = ["-O2", "-g", "-fno-inline", "-fno-ipa-cp", "-fno-ipa-sra", "-fno-ipa-icf",
               "-fno-optimize-sibling-calls"]


def run(*command, status=0, **options):
    """Runs a command, and checks its exit status unless that is None."""
    options.setdefault("timeout", 120)
    result = subprocess.run([str(word) for word in command], capture_output=True,
                            encoding="utf-8", errors="surrogateescape", **options)
    assert status is None or result.returncode == status, result.stderr
    return result


def corewalk(*arguments, **options):
    return run(COREWALK, *arguments, **options)


def trace(*arguments, **options):
    return json.loads(corewalk("trace", "--json", *arguments, **options).stdout)


def functions(thread):
    return [frame.get("function") for frame in thread["frames"]]


def physical_frames(thread):
    return [frame for frame in thread["frames"]
            if not frame.get("inlined") and frame["method"] != "tailcall"]


def in_order(wanted, found):
    """Whether all of `wanted` is in `found` in that order, whatever lies between."""
    rest = iter(found)
    return all(item in rest for item in wanted)


def build(source, folder, *flags, compiler="gcc", name="prog"):
    program = Path(folder) / name
    run(compiler, "-o", program, source, *flags)
    return program


def crash(folder, *command, env=None):
    """Runs a command that crashes, in `folder`, and returns its core."""
    run(ROOT / "scripts" / "dump-core", *command, cwd=folder, env=env)
    return Path(folder) / "core"


def foreign_dumps():
    """Other projects' dumps, which the repository does not hold; skips where they are absent."""
    folder = Path(os.environ.get("COREWALK_FOREIGN_DUMPS", ROOT.parent / "shared" / "dumps"))
    if not (folder / "expect.json").exists():
        pytest.skip("other projects' dumps are absent: set COREWALK_FOREIGN_DUMPS")
    return folder


def is_sanitized():
    """By its imports, since every build holds the sanitizers' names as strings."""
    return "__asan_init" in run("nm", "--dynamic", COREWALK).stdout
