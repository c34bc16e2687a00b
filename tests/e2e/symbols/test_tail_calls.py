"""Frames that tail calls left no trace of are restored, but only where one path fits."""
import re

import pytest

from support.harness import corewalk, crash, functions, run, trace
from support.symbols import compile_in, line_of, need


@pytest.fixture(scope="module", params=["gcc -gdwarf-5", "gcc -gdwarf-4", "clang-19 -gdwarf-5"])
def program(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tail")
    library = compile_in(folder, f"{request.param} -O2 -shared -fPIC", "tail_library.c",
                         name="libtail.so")
    return compile_in(folder, f"{request.param} -O2 -Wl,--no-as-needed {library}", "tail_calls.c")


def frames_to_main(program, case, folder):
    core = crash(folder, program, case)
    frames = trace("--no-cache", core)["threads"][0]["frames"]
    corewalk("index", core)
    assert trace(core)["threads"][0]["frames"] == frames
    return frames[:[frame.get("function") for frame in frames].index("main") + 1]


def test_one_path(program, tmp_path):
    frames = frames_to_main(program, "one-way", tmp_path)
    assert [frame["function"] for frame in frames] == ["fault", "second", "first", "main"]
    code = run("objdump", "-d", "--no-show-raw-insn", program).stdout
    for frame, callee in zip(frames[1:3], frames):
        assert frame["method"] == "tailcall"
        assert frame["line"] == line_of("tail_calls.c", frame["function"])
        after_jumps = re.findall(rf"\tj\w+ +\w+ <{callee['function']}>\n\s*(\w+)", code)
        assert int(frame["offset"], 16) in [int(address, 16) for address in after_jumps]


def test_path_through_a_library_that_is_on_no_stack(program, tmp_path):
    frames = frames_to_main(program, "library", tmp_path)
    assert [frame["function"] for frame in frames] == ["fault", "in_library", "main"]
    assert frames[1]["module"] == "libtail.so"


@pytest.mark.parametrize("case, certain", [("only-indirect", "only_indirect"),
                                           ("before-fork", "before_fork")])
def test_jumps_before_the_unknown_are_kept(program, tmp_path, case, certain):
    frames = frames_to_main(program, case, tmp_path)
    assert [frame["function"] for frame in frames] == ["fault", certain, "main"]


def test_a_call_that_is_still_being_bound_has_made_no_jump(program, tmp_path):
    need("gdb")
    run("gdb", "-nx", "-batch", "-ex", "break main", "-ex", "run library", "-ex",
        "break _dl_fixup", "-ex", "continue", "-ex", "gcore core", program, cwd=tmp_path)
    found = functions(trace(tmp_path / "core")["threads"][0])
    assert found[0] == "_dl_fixup" and "main" in found and "in_library" not in found


@pytest.mark.parametrize("case", ["two-ways", "indirect", "cycle", "direct"])
def test_nothing_is_guessed(program, tmp_path, case):
    frames = frames_to_main(program, case, tmp_path)
    assert [frame["function"] for frame in frames] == ["fault", "main"]
