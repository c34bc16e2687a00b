"""Modules with no file of their own at an absolute path: in an archive, unpacked, or relative."""
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.harness import CORPUS, KEEP_FRAMES, build, corewalk, crash, run, trace
from support.modules import (CHAIN as PAIR_CHAIN, SOURCES, build_id, build_pair, crash_with_gcore,
                             module, top, warning)

CHAIN = ["wait_for_cell", "payload_entry", "run_payload", "main"]
PACK = CORPUS / "cases" / "library-in-archive" / "pack.py"


def build_payload(folder, name, *flags):
    return build(SOURCES / "payload.c", folder, *KEEP_FRAMES, "-fPIC", "-nostdlib",
                 "-Wl,-e,payload_entry,--build-id", *flags, name=name)


@pytest.fixture(scope="module")
def loader(tmp_path_factory):
    return build(SOURCES / "loader.c", tmp_path_factory.mktemp("loader"), *KEEP_FRAMES,
                 name="loader")


def archive_of_two(folder, *flags, strip=False):
    """Each library is in built/ with its debug information, and in app.apk."""
    built, packed = folder / "built", folder / "packed"
    built.mkdir()
    for name in "libidle.so", "libwork.so":
        build_payload(built, name, "-shared", *[flag.format(name) for flag in flags])
    libraries = sorted(shutil.copytree(built, packed).iterdir())
    if strip:
        run("strip", *libraries)
    archive = folder / "app.apk"
    run(sys.executable, PACK, archive, *libraries)
    data = archive.read_bytes()
    offsets = [at for at in range(0, len(data), 4096) if data.startswith(b"\x7fELF", at)]
    shutil.rmtree(packed)
    return SimpleNamespace(path=archive, built=built, offsets=offsets,
                           arguments=["map", archive, *offsets])


SONAME = "-Wl,-soname,{}"


@pytest.mark.parametrize("dump", [crash, crash_with_gcore], ids=["kernel", "gcore"])
@pytest.mark.parametrize("layout", ["-fuse-ld=bfd", "-fuse-ld=lld", "-Wl,-z,noseparate-code"])
def test_libraries_in_an_archive(tmp_path, loader, dump, layout):
    archive = archive_of_two(tmp_path, SONAME, layout)
    report = trace(dump(tmp_path, loader, *archive.arguments))
    assert top(report) == CHAIN
    assert report["threads"][0]["frames"][0]["module"] == "libwork.so"
    assert module(report, "libidle.so")["path"] == str(archive.path)


def test_members_without_sonames_are_told_apart(tmp_path, loader):
    archive = archive_of_two(tmp_path)
    report = trace(crash(tmp_path, loader, *archive.arguments))
    assert top(report) == CHAIN
    assert report["threads"][0]["frames"][0]["module"] == f"app.apk@{archive.offsets[1]:#x}"


def test_payload_appended_to_its_loader(tmp_path, loader):
    head = loader.read_bytes()
    head += bytes(-len(head) % 4096)
    whole = Path(shutil.copy(loader, tmp_path))
    whole.write_bytes(head + build_payload(tmp_path, "payload", "-shared").read_bytes())
    assert top(trace(crash(tmp_path, whole, "map", whole, len(head)))) == CHAIN


def test_moved_archive(tmp_path, loader):
    archive = archive_of_two(tmp_path, SONAME, strip=True)
    core = crash(tmp_path, loader, *archive.arguments)
    shutil.move(archive.path, archive.built)
    warning(trace(core), "app.apk", "is missing")
    assert top(trace(core, "--debug-dir", archive.built)) == CHAIN


def test_locals_in_an_archive(tmp_path, loader):
    core = crash(tmp_path, loader, *archive_of_two(tmp_path, SONAME).arguments)
    assert "cell = " in corewalk("--locals", core).stdout.split("payload_entry")[-2]


def test_archive_survives_shrink_and_bundle(tmp_path, loader):
    archive = archive_of_two(tmp_path, SONAME, strip=True)
    core = crash(tmp_path, loader, *archive.arguments)
    assert top(trace(core), 1) == [None]
    for command, name in ("shrink", "small.dmp"), ("shrink", "small.core"), ("bundle", "b.zip"):
        corewalk(command, core, "-o", tmp_path / name)
        later = corewalk("symbolize" if command == "bundle" else "trace", "--json",
                         tmp_path / name, "--debug-dir", archive.built)
        assert top(json.loads(later.stdout)) == CHAIN, name


def capture(folder, *command):
    """Captures the command once its payload has begun to spin."""
    def has_spun():
        return int(Path(f"/proc/{process.pid}/stat").read_text().split()[13]) > 2

    with subprocess.Popen(list(map(str, command)), env={**os.environ, "WAIT": "1"}) as process:
        try:
            while not has_spun():
                assert process.poll() is None
                time.sleep(0.01)
            corewalk("capture", process.pid, "-o", folder / "live.dmp")
        finally:
            process.kill()
    return folder / "live.dmp"


def test_archive_survives_capture(tmp_path, loader):
    archive = archive_of_two(tmp_path, SONAME, strip=True)
    dump = capture(tmp_path, loader, *archive.arguments)
    for _ in "with the archive", "without it":
        report = trace(dump, "--debug-dir", archive.built)
        assert top(report) == CHAIN
        assert module(report, "libwork.so")["status"] == "verified"
        archive.path.unlink(missing_ok=True)


@pytest.fixture
def packed(tmp_path):
    """A program, and a stripped copy of it for the loader to unpack."""
    (tmp_path / "built").mkdir()
    program = build_payload(tmp_path / "built", "real", "-static-pie")
    run("strip", "-o", tmp_path / "packed", program)
    return program


def check_unpacked(dump, program):
    report = trace(dump, "--exe", program)
    assert top(report) == CHAIN[:2]  # a program's entry is its outermost frame
    assert report["warnings"] == []
    [found] = [entry for entry in report["modules"] if entry.get("build_id") == build_id(program)]
    assert found["status"] == "verified"


@pytest.mark.parametrize("how", ["copy", "rwx", "memfd"])
def test_exe_of_an_unpacked_program(tmp_path, loader, packed, how):
    core = crash(tmp_path, loader, how, "packed", 0)
    check_unpacked(core, packed)
    corewalk("shrink", core, "-o", tmp_path / "small.dmp")
    check_unpacked(tmp_path / "small.dmp", packed)
    check_unpacked(capture(tmp_path, loader, how, tmp_path / "packed", 0), packed)

    corewalk("bundle", core, "-o", tmp_path / "b.zip")
    later = corewalk("symbolize", "--json", tmp_path / "b.zip", "--exe", packed)
    assert top(json.loads(later.stdout)) == CHAIN


def test_exe_of_another_build_is_still_refused(tmp_path, loader, packed):
    other = build_payload(tmp_path, "other", "-static-pie", "-O1")
    report = trace(crash(tmp_path, loader, "copy", "packed", 0), "--exe", other)
    assert top(report, 1) == [None]
    warning(report, "--exe is not used")


def test_exe_of_a_program_in_a_memfd(tmp_path):
    program, _ = build_pair(tmp_path)
    start = ("import os, sys; fd = os.memfd_create('hidden');"
             "os.write(fd, open(sys.argv[1], 'rb').read()); os.execve(fd, ['hidden'], {})")
    core = crash(tmp_path, sys.executable, "-c", start, program)
    assert top(trace(core, "--exe", program)) == PAIR_CHAIN


def test_exe_of_a_program_run_by_a_renamed_dynamic_linker(tmp_path):
    program, _ = build_pair(tmp_path)
    linker = shutil.copy("/lib64/ld-linux-x86-64.so.2", tmp_path / "runtime")
    core = crash(tmp_path, linker, program)
    moved = shutil.move(program, tmp_path / "lib" / "moved")
    report = trace(core, "--exe", moved)
    assert top(report) == PAIR_CHAIN
    assert report["process"]["exe"] == str(program)


@pytest.mark.parametrize("steps", [[], ["break"], ["break", "filter=0x3"]])
def test_relative_path(tmp_path, steps):
    _, library = pair = build_pair(tmp_path, "-DCAN_DAMAGE")
    core = crash(tmp_path, pair[0], *steps)
    absolute = bytes(library)
    relative = b"." + b"lib/libcell.so".rjust(len(absolute) - 1, b"/")
    core.write_bytes(core.read_bytes().replace(absolute, relative))
    assert top(trace(core)) == PAIR_CHAIN
    corewalk("shrink", core, "-o", tmp_path / "small.dmp")
    assert top(trace(tmp_path / "small.dmp")) == PAIR_CHAIN
