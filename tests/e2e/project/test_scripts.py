"""The scripts that the other tests and the CI run rely on."""
import json
import os

import pytest

from support import cases
from support.harness import CORPUS, ROOT, build, functions, in_order, run, trace
from support.modules import crash_with_gcore

SCRIPTS = ROOT / "scripts"
DUMP_CORE = SCRIPTS / "dump-core"
CHECK_LAYERS = SCRIPTS / "check-layers"


def test_no_core_limit_means_gdb(tmp_path):
    environment = {name: value for name, value in os.environ.items()
                   if name != "COREWALK_CORE_WRITER"}
    limited = ["prlimit", "--core=0", DUMP_CORE]
    assert run(*limited, "--writer", env=environment).stdout == "gdb\n"

    program = build(CORPUS / "sample" / "store.c", tmp_path, "-g", name="a name with spaces")
    run(*limited, program, cwd=tmp_path, env=environment)
    assert functions(trace(tmp_path / "core")["threads"][0])[0] == "store_row"


def test_gdb_takes_the_core_at_the_last_signal(tmp_path):
    case = cases.built("handler-reraise")
    thread = trace(crash_with_gcore(tmp_path, case.folder / "prog"))["threads"][0]
    assert in_order(case.expect["functions"], functions(thread))


@pytest.mark.parametrize("writer", ["kernel", "gdb"])
def test_command_that_does_not_crash(tmp_path, writer):
    (tmp_path / "core").write_text("from an earlier run")
    result = run(DUMP_CORE, "echo", "a  b", cwd=tmp_path, status=1,
                 env={**os.environ, "COREWALK_CORE_WRITER": writer})
    assert result.stdout == "a  b\n"
    assert "left no core" in result.stderr


@pytest.mark.parametrize("path, header, complaint", [
    ("symbols/a.c", "base/util.h", ""),
    ("base/a.h", "symbols/symbols.h", "base/a.h:1: base may not use symbols/symbols.h\n"),
    ("cli/a.c", "modules/private.h", "cli/a.c:1: cli may not use modules/private.h\n"),
    ("base/a.c", "../cli/flags.h", "base/a.c:1: name the layer of ../cli/flags.h\n"),
    ("other/a.c", "base/util.h", "other/a.c:1: other is not a layer\n"),
])
def test_layer_check(tmp_path, path, header, complaint):
    (tmp_path / path).parent.mkdir()
    (tmp_path / path).write_text(f'#include "{header}"\n')
    assert run(CHECK_LAYERS, tmp_path, status=int(bool(complaint))).stdout == complaint


@pytest.mark.parametrize("second, status", [
    ('#include "a.h"\nnumber twice(number);', 0),
    ("number twice(number);", 1),  # compiles only after a.h
    ("typedef long number;", 1),  # compiles only without it
])
def test_header_check(tmp_path, second, status):
    (tmp_path / "a.h").write_text("#pragma once\ntypedef int number;\n")
    (tmp_path / "b.h").write_text(f"#pragma once\n{second}\n")
    result = run(SCRIPTS / "check-headers", tmp_path, status=status)
    assert ("b.h" in result.stderr) == bool(status)


@pytest.mark.parametrize("calls, circle", [("ab bc cd da", "abcd"), ("ab bc cb dc", "bc"),
                                           ("ab ac bc dd", "")])
def test_circle_check(tmp_path, calls, circle):
    (tmp_path / "src").mkdir()
    for name in "abcd":
        body = "".join(f"void {callee}(void); {callee}();" for caller, callee in calls.split()
                       if caller == name)
        run("gcc", "-xc", "-c", "-o", tmp_path / "src" / f"{name}.o", "-",
            input=f"void {name}(void) {{ {body} }}")
    (tmp_path / "compile_commands.json").write_text(json.dumps(
        [{"file": f"../src/{name}.c", "output": f"src/{name}.o"} for name in "abcd"]))
    lines = run(SCRIPTS / "check-circles", tmp_path, status=int(bool(circle))).stdout.splitlines()
    assert [line.split()[0] for line in lines[1:]] == [f"{name}.c" for name in circle]


SKIPS = "SKIPPED [2] a.py:3: no root\nSKIPPED [1] a.py:9: no go\n4 passed, 3 skipped in 1.00s\n"


@pytest.mark.parametrize("result, output, expected_skips, total", [
    ("OK", SKIPS, None, "9 passed, 0 failed, 3 skipped"),
    ("OK", SKIPS, "no go\nno root\n", "9 passed, 0 failed, 3 skipped"),
    ("OK", SKIPS, "no go\n", "9 passed, 2 failed, 1 skipped"),
    ("FAIL", "2 failed, 1 passed, 3 errors in 1.00s\n", None, "6 passed, 5 failed, 0 skipped"),
    ("TIMEOUT", "...", None, "5 passed, 1 failed, 0 skipped"),
])
def test_results_are_counted(tmp_path, result, output, expected_skips, total):
    log, flags = tmp_path / "log", []
    log.write_text(json.dumps({"result": "OK", "stdout": "CUnit\n5 passed, 0 failed\n"}) + "\n"
                   + json.dumps({"result": result, "stdout": output}) + "\n")
    if expected_skips:
        flags = ["--expected-skips", tmp_path / "skips"]
        flags[1].write_text(expected_skips)
    counted = run(SCRIPTS / "count-results", log, *flags, status=int(" 0 failed" not in total))
    assert counted.stdout.splitlines()[-1] == total


def test_a_file_that_meson_does_not_know_fails():
    lines = run(SCRIPTS / "list-tests").stdout.splitlines()
    lines.remove("e2e e2e/project/test_scripts.py")
    assert "test_scripts.py" in run(SCRIPTS / "list-tests", "--check", *lines, status=1).stderr
