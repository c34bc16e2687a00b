"""`meson install` gives a program, and a library that a C program can be built against."""
import json
import re
import shutil
import subprocess

import pytest

from harness import BUILD, build, corewalk, crash, run, trace
from install_support import SAMPLE, build_client


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", folder)
    return folder


@pytest.fixture(scope="module")
def client(installed):
    options = json.loads((BUILD / "meson-info" / "intro-buildoptions.json").read_text())
    sanitizers = next(option["value"] for option in options if option["name"] == "b_sanitize")
    return build_client(installed, f"-fsanitize={sanitizers}" if sanitizers != "none" else "-O2")


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    return crash(folder, build(SAMPLE, folder, "-O2", "-g", name="store"))


def test_installed_program_traces_a_core(installed, core):
    assert "store_table" in run(next(installed.rglob("bin/corewalk")), core).stdout


def test_only_the_header_is_exported(installed):
    library = next(installed.rglob("libcorewalk.so.0"))
    symbols = run("nm", "-D", "--defined-only", library).stdout.split()[2::3]
    declared = re.findall(r"\b(corewalk_\w+)\(", next(installed.rglob("corewalk.h")).read_text())
    assert {symbol.split("@")[0] for symbol in symbols} == {"COREWALK_1", *declared}


def test_header_is_valid_cxx(installed):
    run("g++", "-fsyntax-only", "-Wall", "-Werror", "-x", "c++",
        next(installed.rglob("corewalk.h")))


def test_client_reads_the_report(client, core):
    output, as_json = run(client, core).stdout.split("== JSON\n")
    lines = output.splitlines()
    line = next(number for number, text in enumerate(SAMPLE.read_text().splitlines(), 1)
                if "crashes here" in text)

    assert lines[:3] == ["process store", "signal 11 SIGSEGV", "address 0x18"]
    assert lines[3].startswith("thread 1 outermost")
    assert lines[4] == f"frame store_row store context {line}"
    assert [text.split()[1] for text in lines[5:8]] == ["flush_rows", "store_table", "main"]
    assert output.endswith(corewalk(core).stdout)
    assert json.loads(as_json) == trace(core)


def test_client_sets_a_debug_folder(client, tmp_path):
    (tmp_path / "bin").mkdir()
    core = crash(tmp_path, build(SAMPLE, tmp_path / "bin", "-O2", "-g"))
    shutil.move(tmp_path / "bin", tmp_path / "moved")
    assert re.search("^warning .*prog .*is missing", run(client, core).stdout, re.M)
    assert "frame store_row" in run(client, core, tmp_path / "moved").stdout


def test_client_gets_errors(client, core):
    assert run(client, SAMPLE, status=1).stderr.startswith("error 3: ")
    with open("/dev/full", "w") as full:
        result = subprocess.run([client, core], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.stderr.startswith("error 2: cannot write the report")
