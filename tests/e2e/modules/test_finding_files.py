"""Each way of finding a module's files works, and a file of another build is never used."""
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import cases
from support.harness import CORPUS, build, corewalk, crash, run, trace
from support.modules import (CHAIN, NO_BUILD_ID, build_id, build_library, build_pair, module,
                             split_debug, top, tree_path, warning)


@dataclass
class Crash:
    program: Path
    library: Path
    core: Path
    away: Path  # an empty folder


def make_crash(folder, *flags, steps=()):
    program, library = build_pair(folder, *flags)
    (folder / "away").mkdir()
    return Crash(program, library, crash(folder, program, *steps), folder / "away")


@pytest.fixture
def made(tmp_path):
    return make_crash(tmp_path)


def first_frame(report):
    return report["threads"][0]["frames"][0]


def test_missing_file_is_named_with_its_build_id(made):
    identity = build_id(made.library)
    made.library.unlink()
    report = trace(made.core)
    assert module(report, "libcell.so")["status"] == "missing"
    assert module(report, "libcell.so")["build_id"] == identity
    assert first_frame(report)["module"] == "libcell.so"
    warning(report, made.library, identity, "--debug-dir")


def test_other_build_is_never_used(made):
    wanted = build_id(made.library)
    build_library(made.library.parent, "-DREBUILT")
    shutil.copy(made.library, made.away)
    report = trace(made.core, "--debug-dir", made.away)
    assert module(report, "libcell.so")["status"] == "mismatch"
    assert top(report, 1) == [None]
    warning(report, wanted, build_id(made.library), "not used")


@pytest.mark.parametrize("flags, steps", [([NO_BUILD_ID], []), ([], ["filter=0x3"])],
                         ids=["never-had-one", "not-dumped"])
def test_without_build_id_the_contents_decide(tmp_path, flags, steps):
    made = make_crash(tmp_path, *flags, steps=steps)
    run("strip", "--strip-debug", made.library)
    report = trace(made.core)
    assert (top(report), module(report, "libcell.so")["status"]) == (CHAIN, "unverified")

    build_library(made.library.parent, "-DREBUILT", *flags)
    report = trace(made.core)
    assert (top(report, 1), module(report, "libcell.so")["status"]) == ([None], "mismatch")


def test_go_build_id_is_a_proof(tmp_path):
    case = cases.built("go-stripped-panic")
    assert module(trace(case.core), "prog")["status"] == "verified"

    program = case.folder / "prog"
    identity = run("go", "tool", "buildid", program).stdout.strip().encode()
    other = tmp_path / "prog"
    other.write_bytes(program.read_bytes().replace(identity, identity[::-1]))
    warning(trace(case.core, "--exe", other), "--exe is not used")


def test_exe(made):
    moved = shutil.move(made.program, made.away / "renamed")
    warning(trace(made.core, "--unwind", "cfi"), made.program, "--exe")
    report = trace(made.core, "--exe", moved)
    assert (top(report), report["warnings"]) == (CHAIN, [])


def test_wrong_exe_is_reported_and_passed_over(made):
    for path, words in [(made.library, build_id(made.library)), (made.away, "not a regular file"),
                        (made.away / "none", "No such file"), (made.core, "a core dump"),
                        (CORPUS / "modules" / "lib.c", "not an ELF file")]:
        report = trace(made.core, "--exe", path)
        warning(report, "--exe is not used", path, words)
        assert top(report) == CHAIN


@pytest.mark.parametrize("place", ["libcell.so", "deep/er/renamed"])
def test_debug_dir_holds_the_library(made, place):
    (made.away / place).parent.mkdir(parents=True, exist_ok=True)
    shutil.move(made.library, made.away / place)
    os.mkfifo(made.away / "fifo")
    (made.away / "loop").symlink_to(made.away)
    assert top(trace(made.core, "--debug-dir", made.away)) == CHAIN


def test_files_beside_the_dump(made):
    shutil.move(made.library, made.core.parent)
    assert top(trace(made.core)) == CHAIN


@pytest.mark.parametrize("place", [
    lambda made: tree_path(made.away, made.library),
    lambda made: tree_path(made.away / "usr/lib/debug", made.library),
    lambda made: made.away / "libcell.so.debug",
    lambda made: made.away / "any" / "name",
], ids=["tree", "package", "name", "loose"])
def test_debug_dir_holds_the_debug_file(made, place):
    split_debug(made.library, place(made))
    stripped = trace(made.core)
    assert top(stripped, 2) == [None, "library_entry"]
    warning(stripped, "libcell.so", build_id(made.library), "debug package")
    assert first_frame(trace(made.core, "--debug-dir", made.away))["file"].endswith("lib.c")


@pytest.mark.parametrize("splitter", ["objcopy", "eu-strip"])
def test_debug_file_alone_gives_names(made, splitter):
    debug_file = made.away / "libcell.so"
    if splitter == "objcopy":
        split_debug(made.library, debug_file)
    else:
        run("eu-strip", "-f", debug_file, made.library)
    made.library.unlink()
    report = trace(made.core, "--debug-dir", made.away)
    assert top(report, 1) == ["store_cell"]
    assert module(report, "libcell.so")["status"] == "missing"


@pytest.mark.parametrize("flags", [[], [NO_BUILD_ID]], ids=["build-id", "checksum"])
@pytest.mark.parametrize("place", ["cell.dbg", ".debug/cell.dbg"])
def test_debug_link(tmp_path, place, flags):
    made = make_crash(tmp_path, *flags)
    debug_file = split_debug(made.library, made.library.parent / place)
    run("objcopy", f"--add-gnu-debuglink={debug_file}", made.library)
    assert top(trace(made.core)) == CHAIN

    split_debug(build_library(made.away, "-DREBUILT", *flags), debug_file)
    report = trace(made.core)
    assert top(report, 2) == [None, "library_entry"]
    warning(report, debug_file, "not used")


@pytest.mark.parametrize("form", [[], ["--dwarf-5"]], ids=["gnu", "dwarf-5"])
def test_dwz_file_is_verified(tmp_path, form):
    source = CORPUS / "cases" / "inlined.c"

    def share(folder, *flags):
        programs = [build(source, folder, "-O2", "-g", *flags, name=name) for name in "ab"]
        run("dwz", *form, "-m", "shared.dwz", "-r", *programs, cwd=folder)
        return programs[0]

    core = crash(tmp_path, share(tmp_path))
    assert not any("dwz" in text for text in trace(core)["warnings"])
    if not form:
        assert top(trace(core), 2) == ["peek_byte", "read_varint"]

    (tmp_path / "other").mkdir()
    share(tmp_path / "other", "-Dpeek_byte=wrong_name")
    shutil.copy(tmp_path / "other" / "shared.dwz", tmp_path)
    report = trace(core)
    assert "wrong_name" not in top(report)
    warning(report, "dwz file shared.dwz")


def in_sysroot(made, path):
    inside = made.away / path.relative_to("/")
    inside.parent.mkdir(parents=True, exist_ok=True)
    return inside


def test_sysroot_hides_the_host(made):
    report = trace(made.core, "--sysroot", made.away)
    assert {entry["status"] for entry in report["modules"]} == {"missing", "in-dump"}
    assert top(report, 1) == [None]


@pytest.mark.parametrize("prefix", ["", "../" * 20], ids=["absolute", "dots"])
def test_symlinks_stay_in_the_sysroot(made, prefix):
    target = shutil.move(made.library, made.library.with_name("libcell.so.1"))
    in_sysroot(made, made.library).symlink_to(f"{prefix}{target}")
    assert top(trace(made.core, "--sysroot", made.away), 1) == [None]
    shutil.move(target, in_sysroot(made, target))
    assert top(trace(made.core, "--sysroot", made.away), 1) == ["store_cell"]


def test_debug_files_in_the_sysroot(made):
    split_debug(made.library, tree_path(made.away / "usr/lib/debug", made.library))
    shutil.move(made.library, in_sysroot(made, made.library))
    assert top(trace(made.core, "--sysroot", made.away), 2) == CHAIN[:2]


@pytest.mark.parametrize("folder", ["usr/lib/x86_64-linux-gnu", "lib/x86_64-linux-gnu", "lib64"])
def test_library_folders_are_searched_by_name(made, folder):
    for name in folder, "usr/lib/x86_64-linux-gnu":
        (made.away / name).mkdir(parents=True, exist_ok=True)
    shutil.move(made.library, made.away / folder)
    assert top(trace(made.core, "--sysroot", made.away), 1) == ["store_cell"]


def test_debug_link_beside_a_program_whose_path_starts_like_the_sysroot(made):
    folder = made.away.with_name("away-too")
    debug_file = split_debug(made.program, folder / "symbols")
    run("objcopy", f"--add-gnu-debuglink={debug_file}", made.program, folder / "prog")
    shutil.move(made.library, in_sysroot(made, made.library))
    assert top(trace(made.core, "--sysroot", made.away, "--exe", folder / "prog")) == CHAIN


def test_folders_that_do_not_exist(made):
    absent = made.away / "none"
    for flag in "--sysroot", "--debug-dir":
        assert str(absent) in corewalk(made.core, flag, absent, status=2).stderr


@pytest.mark.parametrize("replace, words", [
    (os.mkfifo, "not a regular file"),
    (lambda path: path.symlink_to("/dev/zero"), "not a regular file"),
    (Path.touch, "not an ELF file"),
], ids=["fifo", "device", "empty"])
def test_something_else_at_the_path(made, replace, words):
    made.library.unlink()
    replace(made.library)
    warning(trace(made.core), "libcell.so", words)


def test_file_that_is_cut_off(made):
    os.truncate(made.library, 4096)
    report = trace(made.core)
    assert module(report, "libcell.so")["status"] == "mismatch"
    warning(report, made.library, "cut off")


FIXED_GO_NOTE = r"""
__asm__(".section .note.go.buildid, \"a\", @note; .balign 4; .long 4, 8, 4;"
        ".ascii \"Go\\0\\0redacted\"; .previous");
"""


@pytest.mark.parametrize("note, flag", [
    ("", "-Wl,--build-id=0x" + "00" * 20), (FIXED_GO_NOTE, NO_BUILD_ID)], ids=["zeros", "go"])
def test_id_that_every_build_has_proves_nothing(tmp_path, note, flag):
    header = tmp_path / "note.h"
    header.write_text(note)
    program, library = build_pair(tmp_path, flag, f"--include={header}")
    core = crash(tmp_path, program)
    assert module(trace(core), "libcell.so")["status"] == "unverified"
    build_library(library.parent, flag, f"--include={header}", "-DREBUILT")
    assert module(trace(core), "libcell.so")["status"] == "mismatch"
