"""The journal's text gives one crash and one signature, whatever mail or a terminal did to it."""
import gzip
import json
import textwrap

import jsonschema
import pytest

from support.harness import ROOT, corewalk, functions

BUILD_ID = "0123456789abcdef0123456789abcdef01234567"
NAMES = ["_ZN5store5Table9write_rowEi", "flush_pages_to_the_disk", None, "main"]
JOURNAL = f"""\
Dec 31 00:00:00 box systemd-coredump[99]: Process 4242 (my app) of user 1000 dumped core.

    Module /opt/nowhere/my app with build-id {BUILD_ID}
    Module libstore++.so.2 from deb store-1.2-3.amd64
    Stack trace of thread 4242:
    #0  0x00007f0000001139 {NAMES[0]} (libstore++.so.2 + 0x1139)
    #1  0x0000555555555150 {NAMES[1]} (my app + 0x1150)
    #2  0x0000555555555170 n/a (my app + 0x1170)
    #3  0x0000555555555190 main (my app + 0x1190)

    Stack trace of thread 4243:
    #0  0x00007f0000001200 idle (libstore++.so.2 + 0x1200)
"""
HEADING = """\
          PID: 4242 (my app)
       Signal: 11 (SEGV)
 Command Line: app --port 80 --verbose
   Executable: /opt/nowhere/my app
Control Group: /
"""
TERMS = " in store::Table::write_row < flush_pages_to_the_disk"


def symbolize(text):
    return json.loads(corewalk("symbolize", "--json", input=text).stdout)


def test_a_crash_whose_signal_is_unknown():
    report = symbolize(JOURNAL)
    jsonschema.validate(report, json.loads((ROOT / "data" / "report.schema.json").read_text()))
    assert report["crash"] == {"tid": 4242, "signal": 0}
    assert [thread["crashed"] for thread in report["threads"]] == [True, False]
    assert report["signature"]["text"] == "signal" + TERMS
    assert symbolize(json.dumps(report))["crash"] == report["crash"]
    for name in "text", "markdown", "html":
        shown = corewalk("symbolize", "--format", name, input=JOURNAL).stdout
        assert "signal unknown" in shown and "did not crash" not in shown


def check_whole(report):
    assert report["signature"]["text"] == "memory-error" + TERMS
    assert [thread["tid"] for thread in report["threads"]] == [4242, 4243]
    assert functions(report["threads"][0])[1:] == NAMES[1:]
    assert [(frame["module"], frame["offset"]) for frame in report["threads"][0]["frames"]] == [
        ("libstore++.so.2", "0x1139"), ("my app", "0x1150"), ("my app", "0x1170"),
        ("my app", "0x1190")]
    assert {module["name"]: module.get("build_id") for module in report["modules"]} == {
        "my app": BUILD_ID, "libstore++.so.2": None}


@pytest.mark.parametrize("quote", ["", "> ", ">> > "])
def test_lines_wrapped_at_spaces(quote):
    for width in range(22, 90, 3):
        lines = [quote + piece for line in (HEADING + JOURNAL).splitlines()
                 for piece in textwrap.wrap(line.strip(), width, break_long_words=False,
                                            break_on_hyphens=False) or [""]]
        report = symbolize("Hello,\n\n" + "\n".join(lines) + "\nAny idea (anyone)\n")
        check_whole(report)
        assert report["process"]["cmdline"] == "app --port 80 --verbose"
        assert report["process"]["exe"] == "/opt/nowhere/my app"


def test_a_frame_broken_at_any_column():
    text = HEADING + JOURNAL
    start = text.index("#1 ")
    for column in range(start + 2, text.index("\n", start)):
        check_whole(symbolize(text[:column] + "\n" + text[column:]))


def test_a_build_id_broken_in_two():
    check_whole(symbolize(HEADING + JOURNAL.replace(BUILD_ID, f"{BUILD_ID[:9]}\n{BUILD_ID[9:]}")))


def test_a_crash_late_in_a_long_compressed_journal(tmp_path):
    text = "Dec 30 23:00:00 box cron[5]: tick\n" * 9000 + HEADING + JOURNAL
    (tmp_path / "log.gz").write_bytes(gzip.compress(text.encode("utf-16")))
    check_whole(json.loads(corewalk("--json", tmp_path / "log.gz").stdout))


def test_colours_and_the_nuls_of_a_power_cut():
    coloured = "".join(f"\033[0;1;31m{line}\033[0m\n" for line in JOURNAL.splitlines())
    check_whole(symbolize("tick\n" * 200 + "\0" * 99 + "\n" + HEADING + coloured))


@pytest.mark.parametrize("heading", ["", HEADING])
def test_two_crashes_of_one_pid_stay_apart(heading):
    report = symbolize(heading + JOURNAL.replace("flush_pages", "earlier") + JOURNAL)
    assert report["signature"]["text"] == "signal" + TERMS and len(report["threads"]) == 2
    assert any("2 crashes" in warning for warning in report["warnings"])


def test_a_crash_with_no_trace():
    message = corewalk("symbolize", input=JOURNAL.splitlines()[0], status=2).stderr
    assert "process 4242, has no stack trace" in message


def test_a_debuggers_trace_alongside_adds_no_frames():
    report = symbolize(HEADING + JOURNAL + "\n#1  0x0000555555555150 in flush () at a.c:3\n")
    assert [len(thread["frames"]) for thread in report["threads"]] == [4, 1]


def test_frames_that_were_left_out_are_a_gap():
    lines = [line for line in JOURNAL.splitlines() if "#1 " not in line]
    report = symbolize(HEADING + "\n".join(lines))
    assert report["signature"]["text"] == "memory-error in store::Table::write_row"


def test_a_frame_that_a_pager_cut_is_told():
    report = symbolize(HEADING + JOURNAL.replace("disk (my app + 0x1150)", ">"))
    assert any("frame #1 is cut off" in warning for warning in report["warnings"])
