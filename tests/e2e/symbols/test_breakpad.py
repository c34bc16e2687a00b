"""Breakpad symbol files, made here from what binutils and LLVM say of a program."""
import json
import re
import uuid

import pytest

from support.breakpad import symbol_file
from support.harness import corewalk, foreign_dumps, functions, run, trace
from support.saved import CYCLE, FAULT, LAST_PAGE, MAIN, own_frames, stripped_crash
from support.symbols import address_of, compile_in, places

# The format records no tail calls.
TRUE_FRAMES = FAULT + LAST_PAGE + CYCLE + MAIN


@pytest.fixture(scope="module", params=[["-pie"], ["-no-pie"]], ids=["pie", "fixed"])
def ledger(request, tmp_path_factory):
    """A minidump whose program is gone."""
    if run("uname", "-m").stdout.strip() != "x86_64":
        pytest.skip("the symbol file is written for x86-64")
    case = stripped_crash(tmp_path_factory.mktemp("ledger"), flags=request.param)
    case.id, case.text = symbol_file(case.whole)
    case.dump = case.core.with_name("crash.dmp")
    corewalk("shrink", case.core, "-o", case.dump)
    case.program.unlink()
    return case


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


@pytest.mark.parametrize("place", ["ledger/{id}/ledger.sym", "soname.so.1/{id}/soname.so.1.sym",
                                   "anything.sym"])
def test_names_lines_inlines_and_unwinding(ledger, tmp_path, place):
    write(tmp_path / place.format(id=ledger.id), ledger.text)
    for dump in ledger.core, ledger.dump:
        report = trace(dump, "--debug-dir", tmp_path, "--unwind", "cfi")
        assert own_frames(report) == TRUE_FRAMES
        assert "__libc_start_main" in functions(report["threads"][0])


def test_file_that_went_through_windows(ledger, tmp_path):
    write(tmp_path / "ledger.sym", "\ufeff" + ledger.text.replace("\n", " \r\n\r\n"))
    assert own_frames(trace(ledger.dump, "--debug-dir", tmp_path)) == TRUE_FRAMES


@pytest.mark.parametrize("old, new", [("\n", "\r"), (" ", "\xa0"), ("\nINLINE", "\rINLINE"),
                                      (" .ra:", "\xa0.ra:"), ("\n", "\xa0\n")])
def test_other_line_ends_and_spaces(ledger, tmp_path, old, new):
    write(tmp_path / "ledger.sym", ledger.text.replace(old, new))
    report = trace(ledger.dump, "--debug-dir", tmp_path, "--unwind", "cfi")
    assert own_frames(report) == TRUE_FRAMES


def test_a_function_that_shares_its_code_is_marked(ledger, tmp_path):
    write(tmp_path / "ledger.sym", re.sub(r"FUNC(?= .* main\()", "FUNC m", ledger.text))
    frames = trace(ledger.dump, "--debug-dir", tmp_path)["threads"][0]["frames"]
    assert [frame["function"] for frame in frames
            if frame.get("ambiguous") and not frame["inlined"]] == ["main"]


def test_utf16(ledger, tmp_path):
    (tmp_path / "ledger.sym").write_text(ledger.text, encoding="utf-16")
    assert own_frames(trace(ledger.dump, "--debug-dir", tmp_path)) == TRUE_FRAMES


def test_saved_report(ledger, tmp_path):
    write(tmp_path / "ledger.sym", ledger.text)
    saved = corewalk("--json", ledger.dump, "--max-frames", "1").stdout
    later = corewalk("symbolize", "--json", "--debug-dir", tmp_path, input=saved).stdout
    assert own_frames(json.loads(later)) == FAULT


@pytest.mark.parametrize("pattern", [r"\w{33}(?= ledger)", r"(?<=CODE_ID \w{32})\w+"],
                         ids=["id", "end-of-build-id"])
def test_file_of_another_build_is_refused(ledger, tmp_path, pattern):
    other = re.sub(pattern, lambda match: "0" * len(match[0]), ledger.text, count=1)
    write(tmp_path / "ledger" / ledger.id / "ledger.sym", other)
    report = trace(ledger.dump, "--debug-dir", tmp_path)
    assert own_frames(report) == []
    assert any("ledger.sym is not used" in warning for warning in report["warnings"])


def test_empty_file_is_refused(ledger, tmp_path):
    write(tmp_path / "ledger.sym", "")
    report = trace(ledger.dump, "--debug-dir", tmp_path)
    assert any("does not start with a MODULE line" in warning for warning in report["warnings"])


def test_a_public_name_ends_where_the_modules_own_symbol_does(tmp_path):
    library = compile_in(tmp_path, "gcc -shared -nostdlib -Wl,--build-id", "extents.s")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", library).stdout)[1]
    module_id = uuid.UUID(bytes_le=bytes.fromhex(build_id)[:16]).hex.upper() + "0"
    start = address_of(library, "first")
    write(tmp_path / "prog.sym", f"MODULE Linux x86_64 {module_id} prog\n"
          f"PUBLIC {start:x} 0 first\nPUBLIC {start + 24:x} 0 only_here\n")
    assert places(library, start + 16, "--debug-dir", tmp_path) == []
    assert places(library, start + 25, "--debug-dir", tmp_path) == [("only_here", None, None)]


def test_store_written_by_dump_syms():
    folder = foreign_dumps()
    report = trace(folder / "linux-x86_64-symbolic.dmp", "--debug-dir", folder / "symbols")
    assert functions(report["threads"][0])[0] == "main"
    assert report["threads"][0]["frames"][1]["method"] == "cfi"
