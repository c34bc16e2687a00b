"""Tasks, interpreted frames and verdicts without a signal, through a saved report."""
import json

import jsonschema
import pytest

from support.harness import ROOT, corewalk

SCHEMA = json.loads((ROOT / "data/report.schema.json").read_text())


def frame(function, **more):
    return {"pc": "0x10", "function": function, "inlined": False, "method": "cfi", "own": True,
            **more}


def thread(tid, *frames):
    return {"tid": tid, "crashed": False, "stop": "outermost", "registers": {},
            "frames": list(frames)}


def task(number, state):
    return {"kind": "goroutine", "id": number, "state": state, "stop": "outermost",
            "creator": {"pc": "0x30", "function": "listen", "file": "a.go", "line": 3,
                        "inlined": False}, "creator_id": 1,
            "frames": [frame("park"), frame("serve", pc="0x20")]}


def report(**more):
    return {"schema": "corewalk.report/1", "dump": {"truncated": False},
            "process": {"name": "app"}, "crash": None, "signature": None,
            "threads": [thread(tid, frame("lock")) for tid in (1, 2, 3, 4)],
            "modules": [], "warnings": [], **more}


TASKS = report(tasks=[task(7, "select"), task(1 << 40, "<sleep>"), task(8, "select")])
HANG = report(hang={"kind": "deadlock", "summary": "two locks", "cycle": [2, 1]},
              signature={"version": 2, "id": "0123456789ab", "text": "stuck", "weak": False})
NO_SIGNAL = report(dump={"format": "later", "truncated": False},
                   crash={"kind": "a-later-kind", "summary": "a check failed"})
INTERPRETED = report(threads=[thread(tid, frame(name, inlined=True, language="python"),
                                     frame("eval"))
                              for tid, name in [(1, "read"), (2, "write"), (3, "read")]])


def shown(saved, *flags):
    with open("saved.json", "w") as file:
        json.dump(saved, file)
    return corewalk("trace", *flags, "saved.json").stdout


@pytest.mark.parametrize("saved", [TASKS, HANG, NO_SIGNAL, INTERPRETED])
def test_json_comes_back_whole(saved):
    jsonschema.validate(saved, SCHEMA)
    assert json.loads(shown(saved, "--json")) == saved


def test_the_crash_of_a_process_needs_a_signal():
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({**NO_SIGNAL, "dump": {"format": "elf-core", "truncated": False}},
                            SCHEMA)


@pytest.mark.parametrize("name", ["text", "markdown", "html"])
def test_stacks_are_grouped_by_what_is_shown(name):
    text = shown(TASKS, "--format", name)
    assert "2 goroutines" in text and "ids 7-8" in text and f"Goroutine {1 << 40}" in text
    assert text.count("created by listen") == 2
    assert text.count("serve") == 2 and (name != "html" or "<sleep>" not in text)
    text = shown(INTERPRETED, "--format", name)
    assert "Threads 1, 3" in text and "Thread 2" in text and text.count("python") == 2


@pytest.mark.parametrize("name", ["text", "markdown", "html"])
def test_a_verdict_needs_no_signal_and_may_blame_several_threads(name):
    text = shown(HANG, "--format", name)
    assert "is deadlocked" in text and "two locks" in text
    assert text.replace("is deadlocked", "").count("deadlocked") == 2 and "Threads 3-4" in text
    text = shown(NO_SIGNAL, "--format", name)
    assert "a check failed" in text and "signal unknown" not in text


def test_the_filter_cuts_tasks():
    cut = json.loads(shown(TASKS, "--json", "--max-frames", "1"))
    assert [(len(each["frames"]), each["stop"]) for each in cut["tasks"]] == [(1, "limit")] * 3
    assert "tasks" not in json.loads(shown(TASKS, "--json", "--thread", "2"))


@pytest.mark.parametrize("limit, repeats", [(2, []), (3, [{"frames": 2, "times": 9}])])
def test_the_filter_leaves_no_cycle_that_reaches_past_the_cut(limit, repeats):
    frames = frame("leaf"), frame("ping", repeat={"frames": 2, "times": 9}), frame("pong")
    saved = report(threads=[thread(1, *frames, frame("main"))])
    cut = json.loads(shown(saved, "--json", "--max-frames", limit))["threads"][0]
    assert [each["repeat"] for each in cut["frames"] if "repeat" in each] == repeats
