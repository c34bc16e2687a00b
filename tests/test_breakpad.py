"""Breakpad symbol files, made here from what binutils and LLVM say of a program."""
import json
import re
import uuid

import pytest

from harness import corewalk, foreign_dumps, functions, run, trace
from saved_support import CYCLE, FAULT, LAST_PAGE, MAIN, own_frames, stripped_crash
from symbols_support import address_of, compile_in, places

# The format records no tail calls.
TRUE_FRAMES = FAULT + LAST_PAGE + CYCLE + MAIN


def function_records(program, files, origins):
    symbols = run("nm", "-S", program).stdout
    for start, size, name in re.findall(r"^(\w+) (\w+) [tT] (\S+)$", symbols, re.MULTILINE):
        start, size = int(start, 16), int(size, 16)
        yield f"FUNC {start:x} {size:x} 0 {name}(int)"
        answers = run("llvm-symbolizer-14", "--output-style=JSON", "--obj", program,
                      *map(hex, range(start, start + size))).stdout
        for address, answer in enumerate(json.loads(answers), start):
            places = answer["Symbol"][::-1]
            numbers = [files.setdefault(place["FileName"], len(files)) for place in places]
            for depth, callee in enumerate(places[1:]):
                origin = origins.setdefault(callee["FunctionName"], len(origins))
                yield (f"INLINE {depth} {places[depth]['Line']} {numbers[depth]} {origin} "
                       f"{address:x} 1")
            if places[-1]["Line"]:
                yield f"{address:x} 1 {places[-1]['Line']} {numbers[-1]}"


def cfi_records(program, base):
    text = run("readelf", "--debug-dump=frames-interp", program).stdout
    for start, end, table in re.findall(r"pc=(\w+)\.\.(\w+)\n((?:.+\n)*)", text):
        start, end = int(start, 16), int(end, 16)
        yield f"STACK CFI INIT {start - base:x} {end - start:x} .cfa: $rsp 8 + .ra: .cfa -8 + ^"
        header, *rows = [line.split() for line in table.splitlines()] or [[]]
        for address, cfa, *saved in rows:
            rules = [".cfa: $" + cfa.replace("+", " ") + " +"]
            rules += [f"${name}: .cfa {slot[1:]} + ^" for name, slot in zip(header[2:], saved)
                      if name != "ra" and slot[0] == "c"]
            yield f"STACK CFI {int(address, 16) - base:x} " + " ".join(rules)


def rebased(record, base):
    words = record.split(" ")
    index = {"FUNC": 1, "INLINE": 5}.get(words[0], 0)
    words[index] = f"{int(words[index], 16) - base:x}"
    return " ".join(words)


def symbol_file(program):
    """Returns the module's Breakpad id and the file's text."""
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
    base = int(re.search(r"LOAD +\w+ (\w+)", run("readelf", "-lW", program).stdout)[1], 16)
    module_id = uuid.UUID(bytes_le=bytes.fromhex(build_id)[:16]).hex.upper() + "0"
    files, origins = {}, {}
    records = [rebased(record, base) for record in function_records(program, files, origins)]
    lines = [f"MODULE Linux x86_64 {module_id} ledger", f"INFO CODE_ID {build_id.upper()}",
             *(f"FILE {number} {name}" for name, number in files.items()),
             *(f"INLINE_ORIGIN {number} {name}" for name, number in origins.items()),
             *records, *cfi_records(program, base)]
    return module_id, "\n".join(lines) + "\n"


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
