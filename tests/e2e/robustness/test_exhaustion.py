"""When memory, the disk or the reader gives out, corewalk says so and leaves nothing half done."""
import os
import re
import signal
import subprocess

import pytest

from support import specimens
from support.harness import COREWALK, CORPUS, build, crash, run


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return specimens.unpack("x86_64", tmp_path_factory.mktemp("specimens"))


def fail_allocations(step, dump, sysroot):
    result = run(specimens.built_tool("failing-allocations"), step, dump, sysroot, timeout=1200)
    assert int(re.match(r"(\d+) refused", result.stdout)[1]) > 10


@pytest.fixture(params=[13, pytest.param(1, marks=pytest.mark.full)])
def step(request):
    return request.param


@pytest.mark.parametrize("root", ["root", "stripped"])
def test_failed_allocations_with_a_core(stored, step, root):
    fail_allocations(step, stored / "signal.core", stored / root)


def test_failed_allocations_with_a_compressed_minidump(stored, step):
    dump = specimens.shrunk(stored / "thread.core", specimens.program_of(stored), "minidump")
    run("gzip", "--force", dump)
    fail_allocations(step, f"{dump}.gz", stored / "root")


def test_failed_allocations_with_variables_and_compressed_sections(tmp_path, step):
    program = build(CORPUS / "locals" / "values.c", tmp_path, "-O2", "-g", "-gz")
    core = crash(tmp_path, program)
    copy = tmp_path / "root" / program.relative_to("/")
    copy.parent.mkdir(parents=True)
    program.rename(copy)
    fail_allocations(step, core, tmp_path / "root")


def commands(stored):
    dump = [stored / "signal.core", "--sysroot", stored / "root"]
    return {
        "text": dump,
        "json": ["--json", *dump],
        "html": ["--format", "html", *dump],
        "triage": ["triage", "--no-cache", *dump],
        "symbolize": ["symbolize", "--exe", specimens.program_of(stored), "0x401100"],
        "help": ["--help"],
    }


def write_to(output, arguments, **options):
    return subprocess.run([COREWALK, *arguments], stdout=output, stderr=subprocess.PIPE, text=True,
                          timeout=120, **options)


@pytest.mark.parametrize("name", ["text", "json", "html", "triage", "symbolize", "help"])
def test_output_that_cannot_be_written(stored, name):
    arguments = commands(stored)[name]
    with open("/dev/full", "w") as full:
        result = write_to(full, arguments)
    assert result.returncode == 2
    assert "cannot write the output: No space left on device" in result.stderr

    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as closed:
        result = write_to(closed, arguments)
        assert (result.returncode, result.stderr) == (-signal.SIGPIPE, "")
        # Python ignores SIGPIPE, as services do.
        result = write_to(closed, arguments, restore_signals=False)
        assert result.returncode == 2
        assert "cannot write the output: Broken pipe" in result.stderr


@pytest.mark.parametrize("command, name", [("shrink", "out.dmp"), ("bundle", "out.tar.xz")])
@pytest.mark.parametrize("ignores_signal", [True, False])
def test_file_that_does_not_fit_leaves_the_old_one(stored, tmp_path, command, name, ignores_signal):
    (tmp_path / name).write_text("the old one")
    result = run("prlimit", "--fsize=500", "--core=0", COREWALK, command, stored / "signal.core",
                 "--sysroot", stored / "root", "-o", tmp_path / name,
                 restore_signals=not ignores_signal,
                 status=2 if ignores_signal else -signal.SIGXFSZ)
    assert not ignores_signal or "File too large" in result.stderr
    assert (tmp_path / name).read_text() == "the old one"
    assert not ignores_signal or os.listdir(tmp_path) == [name]
