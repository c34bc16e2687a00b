"""The hard places of x86, with the compiler's tables and again without tables or symbols."""
import bisect
import json
import re
import resource
import shutil
import statistics
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import private_copy, walkers
from support.harness import (BUILD, COREWALK, CORPUS, ROOT, build, crash, functions, in_order, run,
                             trace)

SOURCES = CORPUS / "unwinding"
PROBES = "-fstack-clash-protection"
TOOLCHAINS = {
    "gcc": ("gcc", ["-O2", PROBES], "ld-linux-x86-64.so.2"),
    "clang": ("clang-19", ["-O2", PROBES], "ld-linux-x86-64.so.2"),
    "gcc-O0": ("gcc", ["-O0"], "ld-linux-x86-64.so.2"),
    "retpolines": ("gcc", ["-O2", "-mindirect-branch=thunk", "-mfunction-return=thunk"],
                   "ld-linux-x86-64.so.2"),
    "i386": ("i686-linux-gnu-gcc", ["-O2", PROBES], "ld-linux.so.2"),
    "musl": ("musl-gcc", ["-O2", "-static"], None),
}


@dataclass
class Program:
    """A program with private copies of its libraries, and its symbols as nm gave them."""
    path: Path
    files: list
    symbols: list

    def erase_tables(self):
        for path in self.files:
            private_copy.erase_sections(path, private_copy.TABLES)

    def ends(self, function, pc, count=5):
        """Whether the pc is in the function's last bytes; a bias leaves the low bits alone."""
        return any(name.startswith(function) and 0 < (start + size - pc) % 4096 <= count
                   for start, name, size in self.symbols)

    def own_functions(self, report):
        """The crashed thread's frames in the program, with '...' for each gap."""
        module = next(m for m in report["modules"] if m["name"] == self.path.name)
        bias = 0 if self.symbols[-1][0] > int(module["start"], 16) else int(module["start"], 16)
        names = []
        for frame in report["threads"][0]["frames"]:
            names += ["..."] * frame.get("gap", False)
            if frame.get("module") == self.path.name:
                address = int(frame["pc"], 16) - bias - (not frame.get("interrupted"))
                start, name, size = self.symbols[bisect.bisect(self.symbols, (address, "~")) - 1]
                names.append(name if 0 <= address - start < size else "?")
        return [name.split(".")[0] or name for name in names]


def make_program(source, folder, toolchain, *flags, libraries=("libc.so.6",)):
    compiler, own_flags, loader = TOOLCHAINS[toolchain]
    path = build(SOURCES / source, folder, "-D_GNU_SOURCE", "-pthread", "-Wl,-rpath,$ORIGIN",
                 *own_flags, *flags, compiler=compiler)
    rows = [line.split() for line in run("nm", "-S", "--defined-only", path).stdout.splitlines()]
    symbols = sorted((int(row[0], 16), row[3], int(row[1], 16)) for row in rows
                     if len(row) == 4 and row[2] in "tTW")
    files = [path]
    for name in [loader, *libraries] if loader else []:
        found = run(compiler, f"-print-file-name={name}").stdout.strip()
        files.append(Path(shutil.copy(found, folder / ("ld.so" if name == loader else name))))
    for file in files:
        private_copy.disguise(file)
    return Program(path, files, symbols)


def pcs(report):
    return {thread["tid"]: [int(frame["pc"], 16) for frame in thread["frames"]]
            for thread in report["threads"]}


@pytest.mark.parametrize("toolchain", ["gcc", "i386", *(
    pytest.param(name, marks=pytest.mark.full) for name in ("clang", "gcc-O0", "retpolines"))])
def test_every_instruction_of_a_hard_program(tmp_path, toolchain):
    if run(ROOT / "scripts/dump-core", "--writer").stdout.strip() != "kernel":
        pytest.skip("the kernel writes no cores here")
    program = make_program("stepped.c", tmp_path, toolchain, "-Wl,-z,lazy", "-static-libgcc")
    run("./prog", cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (-1, -1)))
    # From the handler's frame on. gcc's CFI loses the frame pointer in the last two instructions
    # of a function that realigns its stack, so there libgcc's trace is wrong or unwritten.
    truths = {core: [int(pc, 16) for pc in core.with_name("truth").read_text().split()[1:]]
              for core in tmp_path.glob("step-*/core*")}
    # It also ends early in code that has no CFI.
    start = statistics.mode(truth[-1] for truth in truths.values() if truth)
    ending = [core for core, truth in truths.items()
              if truth[2:] and program.ends("realigned", truth[2])]
    truths = {core: truth for core, truth in truths.items()
              if truth[-1:] == [start] and core not in ending}
    assert len(truths) > 150
    # There the callers are those of the steps before.
    callers = next(truth[3:] for truth in truths.values()
                   if program.ends("realigned", truth[2], 30))
    truths.update({core: callers for core in ending})

    def is_exact(core):
        (found,) = walkers.corewalk(COREWALK, core).values()
        return found[-len(truths[core]):] == truths[core]

    assert [core.parent.name for core in truths if not is_exact(core)] == []
    program.erase_tables()
    assert [core.parent.name for core in truths if not is_exact(core)] == []


BELOW = ["middle", "outer", "main"]
ENDINGS = {
    "exit": ["fault", *BELOW],
    "cold": ["cold_abort", *BELOW],
    "dangling": BELOW,
    "thread": ["fault", "middle", "outer", "forever"],
    "signals": ["second_handler", "first_handler", "fault", *BELOW],
    "fiber": ["fault", "middle", "outer", "fiber_entry"],
    "fiber-on-own-stack": ["fault", "middle", "outer", "fiber_entry"],
    "fiber-null-base": ["fault", "middle", "outer", "fiber_entry"],
    "tracer": ["fault", "traced", "...", "outer", "main"],
    "smashed": ["fault", "smashed", "...", "outer", "main"],
    "zeroed": ["fault", "smashed", "...", "outer", "main"],
    "thread-zeroed": ["fault", "smashed", "...", "outer", "forever"],
    "fiber-zeroed": ["fault", "smashed", "...", "outer", "fiber_entry"],
    "fiber-smashed": ["fault", "smashed", "...", "outer", "fiber_entry"],
}
OWN = {name for names in ENDINGS.values() for name in names} | {"litter", "tracer_trampoline"}


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_hard_endings(tmp_path, toolchain):
    program = make_program("endings.c", tmp_path, toolchain)
    cores = {name: crash(tmp_path, "./prog", name).rename(tmp_path / name) for name in ENDINGS
             if toolchain != "musl" or "fiber" not in name}
    with_tables = {name: trace(core) for name, core in cores.items()}
    program.erase_tables()
    for name, core in cores.items():
        without = trace(core)
        assert pcs(without) == pcs(with_tables[name]), name
        for report in (with_tables[name], without):
            found = [function for function in program.own_functions(report) if function in OWN]
            assert found == ENDINGS[name], name
            assert {thread["stop"] for thread in report["threads"]} == {"outermost"}, name


@pytest.mark.parametrize("toolchain", ["gcc", "clang"])
def test_destructor_that_an_exception_runs(tmp_path, toolchain):
    program = make_program("cleanup.cc", tmp_path, toolchain, "-lstdc++",
                           libraries=("libc.so.6", "libstdc++.so.6", "libgcc_s.so.1"))
    core = crash(tmp_path, "./prog")
    truth = walkers.truth(core, program.path)
    program.erase_tables()
    report = trace(core)
    assert pcs(report) == truth
    assert program.own_functions(report) == ["_ZN5GuardD2Ev", "_Z7guardedv", "main", "_start"]


@pytest.mark.parametrize("name", ["unchecked_switch", "pushed_argument", "global_register",
                                  "tail_caller", "cold_part"])
def test_code_that_looks_like_something_else(tmp_path, name):
    library = build(SOURCES / "lookalikes.S", tmp_path, "-shared")
    rows = [line.split() for line in run("nm", library).stdout.splitlines()]
    (site,) = (row[0] for row in rows if row[-1] == f"{name}_site")
    assert run(BUILD / "bench/per-address", "-a", site, library).stdout.startswith("right ")


@pytest.mark.parametrize("frame_pointers", [False, True])
def test_library_whose_file_is_missing(tmp_path, frame_pointers):
    flags = ["-O2", "-g", *["-fno-omit-frame-pointer"] * frame_pointers]
    library = build(SOURCES / "relay.c", tmp_path, *flags, "-shared", "-fPIC", name="librelay.so")
    core = crash(tmp_path, build(SOURCES / "relayed.c", tmp_path, *flags, library))
    whole = trace(core)["threads"][0]["frames"]
    library.unlink()
    thread = trace(core)["threads"][0]
    assert in_order(["callback", "outer", "main"], functions(thread))
    assert in_order([f["pc"] for f in thread["frames"]], [f["pc"] for f in whole])
    assert any(f.get("gap") for f in thread["frames"]) == (len(thread["frames"]) < len(whole))
    assert frame_pointers == (len(thread["frames"]) == len(whole))


@pytest.mark.parametrize("ending, wanted", [
    ("cold", ["cold_abort", "middle", "outer", "main", "_start"]),
    ("exit", ["fault", "middle", "main", "_start"]),
])
def test_programs_frames_survive_a_missing_libc(tmp_path, ending, wanted):
    program = build(SOURCES / "endings.c", tmp_path, "-O2", "-pthread")
    core = crash(tmp_path, program, ending)
    (tmp_path / "empty").mkdir()
    report = trace("--sysroot", tmp_path / "empty", "--exe", program, core)
    assert in_order(wanted, functions(report["threads"][0]))
    (truth,) = walkers.truth(core, program).values()
    assert in_order([int(frame["pc"], 16) for frame in report["threads"][0]["frames"]], truth)


def test_overflow_with_no_files_at_all_ends(tmp_path):
    core = crash(tmp_path, build(ROOT / "bench/workloads/deep.c", tmp_path, "-O2"))
    (tmp_path / "empty").mkdir()
    frames = trace("--sysroot", tmp_path / "empty", core)["threads"][0]["frames"]
    assert all(frame.get("doubtful") for frame in frames[1:])


def test_only_the_library_without_tables_is_analysed(tmp_path):
    library = build(SOURCES / "relay.c", tmp_path, "-O2", "-shared", "-fPIC",
                    "-fno-asynchronous-unwind-tables", name="librelay.so")
    core = crash(tmp_path, build(SOURCES / "relayed.c", tmp_path, "-O2", library))
    frames = trace(core)["threads"][0]["frames"]
    assert [f["function"] for f in frames if f["method"] == "code"] == ["relay", "outer"]


def test_frame_pointers_alone(tmp_path):
    program = build(SOURCES / "endings.c", tmp_path, "-O0", "-pthread")
    frames = trace("--unwind", "fp", crash(tmp_path, program, "plain"))["threads"][0]["frames"]
    assert [(f["function"], f["method"]) for f in frames[:4]] == [
        ("fault", "context"), ("middle", "fp"), ("outer", "fp"), ("main", "fp")]


def test_scan_alone_rejects_stale_addresses(tmp_path):
    program = build(SOURCES / "endings.c", tmp_path, "-O2", "-pthread")
    core = crash(tmp_path, program, "cold")
    whole, scanned = (pcs(trace("--unwind", methods, core)) for methods in ("cfi", "scan"))
    for tid, found in scanned.items():
        assert found[:4] == whole[tid][:4]
        assert in_order(found, whole[tid])


@pytest.mark.full
@pytest.mark.parametrize("command, inner, outer", [
    (["node", SOURCES / "jit.js"], "node::Abort", "node::Start"),
    (["java", "-Xmx32m", SOURCES / "Jit.java"], "free", "JavaMain"),
])
def test_jit_frames_between_native_ones(tmp_path, command, inner, outer):
    thread = trace("--crashed", crash(tmp_path, *command))["threads"][0]
    names = functions(thread)
    assert thread["stop"] == "outermost"
    assert any("module" not in frame for frame in thread["frames"])
    assert inner in names and (outer in names or "start_thread" in names)


@pytest.mark.full
def test_compiled_java_frames_are_shown_or_marked_as_lost(tmp_path):
    core = crash(tmp_path, "java", "-Xmx32m", "-Xbatch", "-XX:-Inline",
                 "-XX:CompileCommand=exclude,Jit::main", SOURCES / "Jit.java")
    log = next(tmp_path.glob("hs_err*")).read_text()
    listing = log[log.index("Native frames"):].split("\n\n")[0]
    compiled = {int(pc, 16) for pc in re.findall(r"^J .* @ (0x\w+)", listing, re.M)}
    frames = trace("--crashed", core)["threads"][0]["frames"]
    lost = compiled - {int(frame["pc"], 16) for frame in frames}
    assert compiled - lost
    assert not lost or any(frame.get("gap") for frame in frames)


def accuracy(*arguments):
    assert (BUILD / "bench/per-address").exists()
    return json.loads(run(ROOT / "bench/accuracy", "--json", *arguments, timeout=900).stdout)


def test_slice_of_the_per_address_benchmark():
    libraries = ["/usr/lib/x86_64-linux-gnu/libc.so.6", "/usr/lib/x86_64-linux-gnu/libstdc++.so.6"]
    for name, counts in accuracy("addresses", "--sample", "40", "--thinner", "10",
                                 *libraries).items():
        assert counts["right"] > 200, name
        assert counts["right"] >= (0.98 if "call" in name else 0.9) * sum(counts.values()), name
        assert counts["wrong"] <= 0.01 * sum(counts.values()), name


def test_slice_of_the_per_core_benchmark():
    scores = accuracy("cores", "python-dbg", "bash", "git", "--cores", "3", "--peers")
    assert scores["corewalk, tables intact"]["exact"] == 9
    score = scores["corewalk"]
    assert score["cores"] == 9
    assert score["found"] == score["reported"]
    assert score["exact"] >= 8
