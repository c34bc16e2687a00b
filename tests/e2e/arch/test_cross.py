"""Every target gives exactly the true frames, with debug information and with nothing at all."""
import pytest

from support import cross
from support.harness import physical_frames, run, trace

TABLE_METHODS = {"cfi", "ehabi"}
SIGNALS = {"abort": {"SIGABRT"}, "trap": {"SIGILL", "SIGTRAP", "SIGFPE"},
           "division": {"SIGFPE"}}


def check_frames(build, frames, truth, has_names):
    """Matches a trace, from its first frame to its last, with what the program noted."""
    listing = "\n".join(f"{frame['pc']} {frame.get('module')} {frame.get('function')} "
                        f"{frame['method']}" for frame in frames)
    rest = list(frames)
    for name, pc in truth:
        assert rest, f"the trace ends before {name}:\n{listing}"
        frame = rest.pop(0)
        problem = f"{frame['pc']} is not {name} at {pc and hex(pc)}:\n{listing}"
        assert pc in (None, int(frame["pc"], 16)), problem
        assert not frame.get("gap"), problem
        if name == "null":
            assert int(frame["pc"], 16) == 0, problem
        elif name == "library":
            assert frame.get("module") != build.name, problem
            while rest and rest[0].get("module") != build.name:
                rest.pop(0)
        elif name not in ("trampoline", "helper"):
            assert frame.get("module") == build.name, problem
            assert not has_names or frame.get("function") in names_of(name), problem
    assert not rest, f"frames follow the last true one:\n{listing}"


def names_of(name):
    """MIPS calls its entry __start."""
    return {name, "__start"} if name == "_start" else {name}


def check_ending(build, folder, ending):
    core = folder / f"{ending}.core"
    truth = cross.true_frames(build, core)
    assert [name for name, _ in truth].count("recurse") == 4

    report = trace(core, "--sysroot", folder / "root")
    assert report["dump"]["arch"] == build.arch
    assert report["crash"]["signal_name"] in SIGNALS.get(ending, {"SIGSEGV"})
    assert len(report["threads"]) == (2 if ending == "thread" else 1)
    frames = physical_frames(report["threads"][0])
    check_frames(build, frames, truth, has_names=True)

    stripped = physical_frames(trace(core, "--sysroot", folder / "stripped")["threads"][0])
    check_frames(build, stripped, truth, has_names=False)
    # The program cannot note a library's own frames, but both ways must find the same ones.
    assert [(f["pc"], f["sp"]) for f in stripped] == [(f["pc"], f["sp"]) for f in frames]
    for callee, caller in zip(stripped, stripped[1:]):
        assert callee.get("module") != build.name or caller["method"] not in TABLE_METHODS


@pytest.fixture(scope="module", params=cross.BUILDS)
def stored(request, tmp_path_factory):
    build = cross.BUILDS[request.param]
    folder = tmp_path_factory.mktemp(build.name)
    run("tar", "-xf", build.archive, "-C", folder)
    return build, folder


@pytest.mark.parametrize("ending", cross.ENDINGS)
def test_stored_core(stored, ending):
    check_ending(*stored, ending)


@pytest.mark.parametrize("name, ending", [
    (name, ending) for name, endings in cross.AWKWARD_ENDINGS.items() for ending in endings])
def test_awkward_fault(name, ending, tmp_path):
    run("tar", "-xf", cross.BUILDS[name].archive, "-C", tmp_path)
    check_ending(cross.BUILDS[name], tmp_path, ending)


@pytest.mark.parametrize("name, method", [
    ("aarch64-clang", "fp"), ("aarch64-pac", "fp"), ("aarch64_be", "fp"), ("riscv64-fp", "fp"),
    ("arm-a32", "fp"), ("arm-apcs", "fp"), ("arm-clang", "fp"), ("arm-clang-thumb", "fp"),
    ("arm-ehabi", "ehabi"), ("arm-a32", "ehabi"), ("arm-clang-thumb", "ehabi"),
    ("ppc32", "backchain"), ("ppc64", "backchain"), ("ppc64le", "backchain"),
    ("s390x-backchain", "backchain"), ("s390x-packed", "backchain"), ("sparc64", "window"),
])
def test_one_method_alone_follows_the_chain(name, method, tmp_path):
    build = cross.BUILDS[name]
    run("tar", "-xf", build.archive, "-C", tmp_path)
    core = tmp_path / "qsort.core"
    report = trace(core, "--sysroot", tmp_path / "root", "--unwind", method)
    check_frames(build, physical_frames(report["threads"][0]), cross.true_frames(build, core),
                 has_names=True)


@pytest.mark.parametrize("name", cross.EMULATED_BUILDS)
def test_target_without_a_decoder_unwinds_by_its_tables(name, tmp_path):
    build = cross.EMULATED_BUILDS[name]
    run("tar", "-xf", build.archive, "-C", tmp_path)
    for ending in cross.ENDINGS:
        core = tmp_path / f"{ending}.core"
        report = trace(core, "--exe", tmp_path / "root" / "app" / name)
        assert report["dump"]["arch"] == build.arch
        check_frames(build, physical_frames(report["threads"][0]), cross.true_frames(build, core),
                     has_names=True)


@pytest.fixture(scope="module", params=cross.TARGETS)
def booted(request, tmp_path_factory):
    builds = [build for build in cross.BUILDS.values()
              if build.target == request.param and build.has_libc]
    folder = tmp_path_factory.mktemp(request.param)
    cross.make_cores(builds, folder, with_libc=True)
    return builds, folder


@pytest.mark.full
@pytest.mark.parametrize("ending", cross.ENDINGS)
def test_with_the_real_libc(booted, ending):
    builds, folder = booted
    for build in builds:
        check_ending(build, folder / build.name, ending)
