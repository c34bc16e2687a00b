"""A program and its library, built and crashed in the ways that the tests of modules need."""
import os
import re
import struct

from support.harness import CORPUS, KEEP_FRAMES, build, crash, functions, run

SOURCES = CORPUS / "modules"
CHAIN = ["store_cell", "library_entry", "call_library", "main"]
NO_BUILD_ID = "-Wl,--build-id=none"


def build_library(folder, *flags, name="libcell.so", compiler="gcc"):
    return build(SOURCES / "lib.c", folder, *KEEP_FRAMES, "-fno-toplevel-reorder", "-fPIC",
                 "-shared", "-Wl,-soname,libcell.so", *flags, name=name, compiler=compiler)


def build_pair(folder, *flags, compiler="gcc"):
    """Builds bin/prog and lib/libcell.so, away from where the core will be."""
    for name in "bin", "lib":
        (folder / name).mkdir()
    library = build_library(folder / "lib", *[flag for flag in flags if "pie" not in flag],
                            compiler=compiler)
    program = build(SOURCES / "prog.c", folder / "bin", *KEEP_FRAMES, *flags, library,
                    f"-Wl,-rpath,{library.parent}", compiler=compiler)
    return program, library


def crash_with_gcore(folder, *command):
    return crash(folder, *command, env={**os.environ, "COREWALK_CORE_WRITER": "gdb"})


def drop_file_note(core):
    """Gives NT_FILE an unknown type, which leaves a core like an old kernel's."""
    data = core.read_bytes()
    header = struct.pack("=I", 0x46494c45) + b"CORE\0"
    assert header in data
    core.write_bytes(data.replace(header, b"XXXXCORE\0"))
    return core


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def tree_path(top, path):
    """Where the build-id tree under `top` keeps the debug file of `path`."""
    identity = build_id(path)
    place = top / ".build-id" / identity[:2] / f"{identity[2:]}.debug"
    place.parent.mkdir(parents=True, exist_ok=True)
    return place


def split_debug(path, debug_file):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", path, debug_file)
    run("strip", path)
    return debug_file


def module(report, name):
    [found] = [entry for entry in report["modules"] if entry["name"] == name]
    return found


def top(report, count=len(CHAIN)):
    return functions(report["threads"][0])[:count]


def warning(report, *words):
    """The one warning that has all of the words."""
    found = [text for text in report["warnings"] if all(str(word) in text for word in words)]
    assert len(found) == 1, report["warnings"]
    return found[0]
