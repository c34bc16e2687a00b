"""A secret stays one when it is escaped, widened or printed as numbers."""
import json
import os
import urllib.parse

import pytest

from support.harness import build, corewalk, crash, trace
from support.privacy import SOURCES, VALUE, bundled

QUOTING = 'ab"c9\\d7"eF\ng"h1\\k'


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    return build(SOURCES / "forms.c", tmp_path_factory.mktemp("forms"), "-O0", "-g", "-w")


def core_of(folder, program, *arguments, **variables):
    return crash(folder, program, *arguments, env={"PATH": os.environ["PATH"], **variables})


def printed(source, *expressions):
    flags = [f"--print={expression}" for expression in expressions]
    example = json.loads(corewalk("triage", "--json", *flags, source).stdout)["buckets"][0]
    shown = [value["value"] for value in example["example"]["values"]]
    listing = corewalk("triage", *flags, source).stdout
    assert all(f"{name} = {value}\n" in listing for name, value in zip(expressions, shown))
    return shown


@pytest.mark.parametrize("variables", [{"SPILL": VALUE}, {"SPILL": QUOTING},
                                       {"DB_PASS": "hunter2"}, {"DB_PASS": 'a"b\\c'}])
def test_printed_values(forms, tmp_path, variables):
    core = core_of(tmp_path, forms, **variables)
    text, number, pointer, *arrays = printed(core, "text", "number", "pointer", "bytes", "words",
                                             "utf16", "utf32")
    assert (text, number, pointer) == ('"***"', "***", "***")
    for array in arrays:
        assert set(array.strip("{}").split(", ")) == {"***", "0"}
    assert printed(core, "primes") == ["{53, 59, 61, 67, 71, 73, 79, 83, 89, 97}"]


def test_a_string_is_a_credential_by_its_name(forms, tmp_path):
    core = core_of(tmp_path, forms, SPILL=VALUE)
    assert printed(core, "login.password", "login.user") == ['"***"', '"bob"']


@pytest.mark.parametrize("form", [json.dumps(QUOTING)[1:-1], urllib.parse.quote(QUOTING),
                                  str(list(QUOTING.encode()))[1:-1],
                                  ", ".join(map(hex, QUOTING.encode())), QUOTING.encode().hex()])
def test_messages(forms, tmp_path, form):
    core = core_of(tmp_path, forms, f"got [{form}] in 12 ms", SPILL=QUOTING)
    assert form in trace(core)["crash"]["message"]
    (tmp_path / "saved.json").write_text(corewalk("--json", core).stdout)
    corewalk("shrink", core, "-o", tmp_path / "small.dmp")
    for source in core, tmp_path / "saved.json", tmp_path / "small.dmp":
        assert "got [***] in 12 ms" in trace(bundled(tmp_path, source))["crash"]["message"]


@pytest.mark.parametrize("to", ["minidump", "core"])
def test_wide_copies_in_a_shrunk_dump(forms, tmp_path, to):
    core = core_of(tmp_path, forms, SPILL=VALUE)
    corewalk("shrink", core, "--to", to, "-o", tmp_path / "small")
    whole, small = core.read_bytes(), (tmp_path / "small").read_bytes()
    for encoding in "utf-16-le", "utf-32-le":
        assert VALUE.encode(encoding) in whole
        assert ("*" * len(VALUE)).encode(encoding) in small
        assert not any(VALUE[i:i + 8].encode(encoding) in small for i in range(len(VALUE) - 7))
