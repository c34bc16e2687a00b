"""--source marks no line of a file that has changed, and still quotes one that only looks new."""
import os
import shutil

import pytest

from support.go import GO, die, go_build
from support.harness import CORPUS, build, corewalk, crash, trace

FAULT = "\treturn *place + twice(2);"
PROGRAM = f"""static int twice(int number)
{{
\treturn 2 * number;
}}

int main(void)
{{
\tvolatile int *place = 0;
\ttwice(1);
{FAULT}
}}
"""
EDITS = {
    "comment-on-top": "// A new comment.\n" + PROGRAM,
    "line-before-the-fault": PROGRAM.replace(FAULT, "\ttwice(3);\n" + FAULT),
    "line-removed": PROGRAM.replace("\ttwice(1);\n", "") + "int spare;\n",
    "lines-swapped": PROGRAM.replace(f"\ttwice(1);\n{FAULT}", f"{FAULT}\n\ttwice(1);"),
}
HOUR = 3600


@pytest.fixture(scope="module", params=["gcc -O0", "gcc -O2", "gcc -O0 -gsplit-dwarf",
                                        "clang-19 -O0", "clang-19 -O0 -gdwarf-4"])
def built(request, tmp_path_factory):
    """The source, the core, and whether the build has the source's MD5."""
    compiler, *flags = request.param.split()
    folder = tmp_path_factory.mktemp("source")
    (folder / "a.c").write_text(PROGRAM)
    program = build(folder / "a.c", folder, "-g", *flags, compiler=compiler)
    return folder / "a.c", crash(folder, program), request.param == "clang-19 -O0"


def save(path, text, age=-HOUR, **style):
    path.write_text(text, **style)
    os.utime(path, (path.stat().st_mtime - age,) * 2)


def marked(dump, function="main", *flags):
    """The text of the frame's line, or None; and the warnings as one text."""
    report = trace(dump, "--source", *flags)
    frame = next(frame for frame in report["threads"][0]["frames"]
                 if frame.get("function") == function)
    lines = {line["line"]: line["text"].strip() for line in frame.get("source", [])}
    return lines.get(frame["line"]), "\n".join(report["warnings"])


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_file_is_not_quoted(built, edit):
    source, core, has_md5 = built
    save(source, EDITS[edit])
    line, warnings = marked(core)
    assert line is None
    assert "a.c is not shown" in warnings and ("MD5" in warnings) == has_md5
    assert "no source was found" not in warnings


def test_another_version_with_an_old_time_is_not_quoted(built):
    save(built[0], EDITS["comment-on-top"], age=HOUR)
    assert marked(built[1])[0] is None


@pytest.mark.parametrize("style", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_a_fresh_checkout_is_quoted(built, style):
    source, core, has_md5 = built
    save(source, PROGRAM, **style)
    line, warnings = marked(core)
    assert line == FAULT.strip()
    assert ("a.c is newer" in warnings) != has_md5


def test_a_saved_report_is_checked_too(built, tmp_path):
    source, core, _ = built
    (tmp_path / "report.json").write_text(corewalk(core, "--json").stdout)
    save(source, PROGRAM)
    assert marked(tmp_path / "report.json")[0] == FAULT.strip()
    save(source, EDITS["comment-on-top"])
    assert marked(tmp_path / "report.json")[0] is None


def test_columns_of_preprocessed_text_do_not_count_against_an_old_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    core = crash(tmp_path, build(CORPUS / "locals" / "values.c", tmp_path, "-g", "-save-temps"))
    assert "slot = doubled" in marked(core, "poke")[0]


@pytest.mark.skipif(not shutil.which(GO), reason="go is not installed")
def test_go_source_is_checked_against_its_table(tmp_path_factory):
    folder, original = tmp_path_factory.mktemp("go-source"), CORPUS / "go" / "pure"
    core = die(folder, go_build(folder, "pure", "-ldflags=-s -w"), "nil")[0]
    mapping, text = ("--source-map", f"{original}={folder}"), (original / "main.go").read_text()
    save(folder / "main.go", text)
    assert marked(core, "main.audit", *mapping)[0] == "return a.balance + 1"
    save(folder / "main.go", text.replace("\treturn a.balance", "\tturns++\n\treturn a.balance"))
    assert marked(core, "main.audit", *mapping)[0] is None
