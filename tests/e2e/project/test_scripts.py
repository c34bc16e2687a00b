"""The scripts that the other tests and the CI run rely on."""
import os

import pytest

from support import cases
from support.harness import CORPUS, ROOT, build, functions, in_order, run, trace
from support.modules import crash_with_gcore

DUMP_CORE = ROOT / "scripts" / "dump-core"
CHECK_LAYERS = ROOT / "scripts" / "check-layers"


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
