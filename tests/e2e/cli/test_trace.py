"""The trace command's flags and its two main formats."""
import json
import re

import jsonschema
import pytest

from support.harness import CORPUS, KEEP_FRAMES, ROOT, build, corewalk, crash, functions, run, trace

SCHEMA = json.loads((ROOT / "data/report.schema.json").read_text())


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crowd")
    return crash(folder, build(CORPUS / "trace/crowd.c", folder, *KEEP_FRAMES, "-pthread"))


def unfold(frames):
    pcs = []
    for index, frame in enumerate(frames):
        if repeat := frame.get("repeat"):
            cycle = frames[index:index + repeat["frames"]]
            pcs += [member["pc"] for member in cycle] * (repeat["times"] - 1)
        pcs.append(frame["pc"])
    return pcs


def test_report_follows_its_schema(core):
    report = trace("--registers", "--locals", "--source", "--explain", core)
    jsonschema.validate(report, SCHEMA)
    known = SCHEMA["$defs"]["frame"]["properties"].keys()
    assert all(frame.keys() <= known for thread in report["threads"] for frame in thread["frames"])
    assert report["crash"].keys() <= SCHEMA["properties"]["crash"]["properties"].keys()


def test_pcs_equal_eu_stacks(core):
    wanted = re.findall(r"^#\d+ +0x0*(\w+)", run("eu-stack", "-n0", "--core", core).stdout, re.M)
    found = [frame["pc"][2:] for thread in trace("--max-frames", "0", core)["threads"]
             for frame in thread["frames"]
             if not frame["inlined"] and frame["method"] != "tailcall"]
    assert found == wanted


def test_recursion_is_folded_without_loss(core):
    folded = trace(core)["threads"][0]
    whole = trace("--max-frames", "0", core)["threads"][0]
    assert functions(whole).count("ping") == 101
    assert [f["repeat"] for f in folded["frames"] if "repeat" in f] == [{"frames": 2, "times": 100}]
    assert unfold(folded["frames"]) == [frame["pc"] for frame in whole["frames"]]
    assert "100 times in all" in corewalk(core).stdout


def test_flags_that_cut_the_trace_leave_the_cause_and_signature(core):
    whole = trace(core)
    cut = trace("--max-frames", "3", "--crashed", core)
    assert [(len(t["frames"]), t["stop"]) for t in cut["threads"]] == [(3, "limit")]
    other = trace("--thread", whole["threads"][2]["tid"], core)
    assert other["threads"] == [whole["threads"][2]]
    for report in (cut, other):
        assert (report["crash"], report["signature"]) == (whole["crash"], whole["signature"])


def test_threads_with_one_stack_are_shown_once(core):
    text = corewalk(core).stdout
    assert "(5 with the same stack)" in text
    assert len(re.findall(r"#\d+ +idle ", text)) == 1


def test_callee_saved_registers_equal_gdbs(core):
    names = ["rbx", "rbp", "r12", "r13", "r14", "r15", "rsp"]
    command = 'printf "@' + " %#lx" * len(names) + '\\n", ' + ", ".join(f"${n}" for n in names)
    shown = run("gdb", "-nx", "-batch", core.with_name("prog"), core, "-ex",
                f"frame apply 6 -q {command}").stdout
    wanted = [[int(word, 16) for word in line.split()] for line in re.findall("@(.*)", shown)]
    frames = trace("--registers", "--max-frames", "6", core)["threads"][0]["frames"]
    assert [[int(frame["registers"][name], 16) for name in names] for frame in frames] == wanted
    assert "rax" not in frames[1]["registers"]


def test_colour_only_on_request(core):
    assert "\x1b" not in corewalk(core).stdout
    assert "\x1b[" in corewalk("--color", "always", core).stdout


def test_core_without_its_notes_is_not_called_healthy(core, tmp_path):
    (tmp_path / "cut").write_bytes(core.read_bytes()[:200])
    text = corewalk(tmp_path / "cut").stdout
    assert "too little to tell what happened" in text and "did not crash" not in text


def test_a_long_name_takes_the_padding_after_it(tmp_path):
    frames = [{"pc": "0x1", "method": "cfi", "module": "app", "offset": "0x1", **names}
              for names in ({"function": "f" * 50}, {"function": "g" * 90},
                            {"function": "main", "file": "a_long_file_name.c", "line": 1})]
    (tmp_path / "saved").write_text(json.dumps(
        {"schema": "corewalk.report/1", "threads": [{"tid": 1, "frames": frames}]}))
    lines = [line for line in corewalk(tmp_path / "saved").stdout.splitlines() if "app+" in line]
    assert lines[0].index("app+") == lines[2].index("app+")
    assert lines[1].endswith("g  app+0x1")


def test_a_later_versions_method_is_not_given_another_name(tmp_path):
    threads = [{"tid": 1, "frames": [{"pc": "0x1", "method": "sframe"}]}]
    (tmp_path / "saved").write_text(json.dumps({"schema": "corewalk.report/1", "threads": threads}))
    text = corewalk(tmp_path / "saved").stdout
    assert "by an unknown method" in text and "(sframe)" in text and "scan" not in text
    assert trace(tmp_path / "saved")["threads"][0]["frames"][0]["method"] == "unknown"
