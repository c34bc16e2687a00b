"""
Plants null pointers in real programs from Debian's sources. Before a statement that goes through a
pointer comes a test of $PLANTED, which clears that pointer if it holds the statement's number. So
one build serves for all of a program's faults, and the right name of each is known.
"""
import os
import random
import re
import signal
import subprocess
from pathlib import Path
from typing import NamedTuple, Sequence

from .make_core.host import Apt
from .make_core.targets import SUITE
from .null_pointers import COMPILERS, FOLDER


class Program(NamedTuple):
    package: str
    sources: str  # patterns within the package's tree
    arguments: Sequence[str] = ()
    flags: Sequence[str] = ()
    language: str = "c"


class Fault(NamedTuple):
    number: int
    file: Path
    line: int
    pointer: str


PROGRAMS = [
    Program("lua5.4", "src/l[!u]*.c src/lua.c src/lundump.c src/lutf8lib.c",
            [str(FOLDER / "planted" / "workload.lua")], ["-lm"]),
    Program("cjson", "cJSON.c test.c", flags=["-lm"]),
    Program("libyaml", "src/*.c tests/run-dumper.c", ["examples/anchors.yaml"],
            ["-Iinclude", '-DYAML_VERSION_STRING=""', "-DYAML_VERSION_MAJOR=0",
             "-DYAML_VERSION_MINOR=0", "-DYAML_VERSION_PATCH=0"]),
    Program("tinyxml2", "tinyxml2.cpp", flags=["-I.", str(FOLDER / "planted" / "workload.cc")],
            language="cc"),
]
# A pointer, then the arrow that goes through it.
DEREFERENCE = re.compile(r"(?<![\w.>&)\]])([A-Za-z_]\w*(?:(?:->|\.)\w+)*)->")
# What may keep a statement from going through its pointers, or is no statement.
UNSUITED = re.compile(r"&&|\|\||\?|sizeof|assert|\\$|^\s*(else|for|case|default|do|[}*/#])")


def fetch(folder: Path) -> None:
    apt = Apt(folder / "apt", SUITE, "amd64", "deb-src")
    for program in PROGRAMS:
        apt.run("apt-get", "source", "--download-only", program.package)


def unpack(program: Program, folder: Path) -> Path:
    tree = folder / program.package
    tree.mkdir(exist_ok=True)
    archive = next((folder / "apt").glob(f"{program.package}_*.orig.tar.*z"))
    subprocess.run(["tar", "-xf", archive, "--strip-components=1"], cwd=tree, check=True)
    return tree


def sources_of(program: Program, tree: Path) -> list[Path]:
    return sorted({path for pattern in program.sources.split() for path in tree.glob(pattern)})


def find_faults(sources: Sequence[Path]) -> list[Fault]:
    """The longest pointer of each line that begins a statement."""
    faults: list[Fault] = []
    for source in sources:
        previous = ""
        for number, line in enumerate(source.read_text("latin-1").split("\n"), 1):
            code = re.sub(r"/\*.*|//.*", "", line).rstrip()
            pointers = DEREFERENCE.findall(code)
            if pointers and previous.endswith((";", "{", "}")) and not UNSUITED.search(code):
                faults.append(Fault(len(faults) + 1, source, number, max(pointers, key=len)))
            previous = code or previous
    return faults


def plant(program: Program, folder: Path, faults: Sequence[Fault]) -> None:
    """A variable stays in its register, since its address is not taken."""
    unpack(program, folder)
    for source in {fault.file for fault in faults}:
        lines = source.read_text("latin-1").split("\n")
        for fault in (fault for fault in faults if fault.file == source):
            is_variable = re.fullmatch(r"[A-Za-z]\w*", fault.pointer)
            macro = "PLANT_IN_VARIABLE" if is_variable else "PLANT_IN_MEMORY"
            lines[fault.line - 1] = (f"{macro}({fault.number}, {fault.pointer}); "
                                     + lines[fault.line - 1])
        source.write_text("\n".join(lines), "latin-1")


def compile_program(program: Program, tree: Path, compiler: str, *flags: str) -> str:
    """Returns the compiler's errors."""
    planted = FOLDER / "planted"
    result = subprocess.run(
        [COMPILERS[compiler][program.language], "-w", "-g", *flags, "-include", planted / "plant.h",
         *sources_of(program, tree), "-x", "c", planted / "plant.c", "-x", "none", *program.flags],
        cwd=tree, capture_output=True, text=True, errors="replace")
    return result.stderr if result.returncode else ""


def environment(fault: Fault) -> dict[str, str]:
    return {**os.environ, "PLANTED": str(fault.number)}


def crashes(program: Program, tree: Path, fault: Fault) -> bool:
    command = ["prlimit", "--core=0", "--cpu=2", "./survey", *program.arguments]
    return subprocess.run(command, cwd=tree, env=environment(fault),
                          capture_output=True).returncode == -signal.SIGSEGV


def choose_faults(program: Program, folder: Path, count: int, seed: int) -> list[Fault]:
    """Plants that many which the workload reaches, as many members as variables if it can."""
    tree = unpack(program, folder)
    faults = find_faults(sources_of(program, tree))
    plant(program, folder, faults)
    while errors := compile_program(program, tree, "gcc", "-o", "survey"):
        kept = [fault for fault in faults if f"{fault.file}:{fault.line}:" not in errors]
        if len(kept) == len(faults):
            raise RuntimeError(errors)
        faults = kept
        plant(program, folder, faults)
    random.Random(seed).shuffle(faults)
    chosen: list[Fault] = []
    for wants_member, limit in ((True, (count + 1) // 2), (False, count)):
        for fault in faults:
            if (len(chosen) < limit and ("->" in fault.pointer) == wants_member
                    and crashes(program, tree, fault)):
                chosen.append(fault)
    plant(program, folder, chosen)
    return chosen
