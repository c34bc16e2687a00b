"""Bugs stay apart behind machinery that is inlined, can return, or has no source."""
import json

import pytest

from support.bugs import triage
from support.harness import CORPUS, build, corewalk, crash, trace

MACHINERY = {
    "inlined": "abort in ",
    "logged": "abort in emit_record < route_record < complain < ",
    "wrapped": "raised-signal SIGTRAP in break_here < on_violation < ",
    "streamed": "abort in drain < Note::~Note < ",
}
SIGNATURES = [f"{start}{kind}_{bug}" for kind, start in MACHINERY.items()
              for bug in ("port", "quota")]
ARCHIVED, COUNTED = "8", "9"


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_each_bug_is_named(tmp_path, level):
    program = build(CORPUS / "relays.cc", tmp_path, "-g", level)
    reports = [trace(crash(tmp_path, program, str(number))) for number in range(len(SIGNATURES))]
    assert [report["signature"]["text"] for report in reports] == SIGNATURES

    counted = trace(crash(tmp_path, program, COUNTED))
    assert counted["signature"]["text"] == "memory-error in CASE_7 (relays.cc)"

    (tmp_path / "saved.json").write_text(json.dumps(reports[2]))
    program.unlink()
    again = json.loads(corewalk("symbolize", "--json", "--explain", tmp_path / "saved.json").stdout)
    assert again["signature"]["text"] == SIGNATURES[2]


def test_an_archive_with_no_source_gets_its_caller(tmp_path):
    program = build(CORPUS / "relays.cc", tmp_path, "-O2", "-g0")
    signature = trace(crash(tmp_path, program, ARCHIVED))["signature"]
    assert signature["text"] == "memory-error in zipPoke < zipStep < archived_port"


def test_an_old_example_excuses_only_its_own_caller(tmp_path):
    program = build(CORPUS / "relays.cc", tmp_path, "-g")
    known, other = (crash(tmp_path, program, number).rename(tmp_path / number) for number in "23")
    old = triage(known)
    bucket, = old["buckets"]
    old["signature_version"] = 1
    bucket["id"] = bucket["example"]["signature"]["version1"]["id"]
    bucket["example"]["signature"] = {"version": 1, "id": bucket["id"], "text": bucket["signature"]}
    for frame in bucket["example"]["threads"][0]["frames"]:
        for evidence in ("own", "noreturn", "reporter"):
            frame.pop(evidence, None)
    (tmp_path / "old.json").write_text(json.dumps(old))
    report = triage("--baseline", tmp_path / "old.json", known, other, status=1)
    assert [bucket["dumps"] for bucket in report["buckets"] if bucket["new"]] == [[str(other)]]
