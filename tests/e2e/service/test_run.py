"""corewalk run: crashes among a command's descendants, and all that must pass through."""
import json
import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from support.harness import COREWALK, CORPUS, build, corewalk, functions, run, trace


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(CORPUS / "run" / "signals.c", tmp_path_factory.mktemp("run"), "-g", "-pthread",
                 "-static", name="signals")


@pytest.fixture(autouse=True)
def no_cores(monkeypatch, tmp_path):
    before = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (0, before[1]))
    monkeypatch.chdir(tmp_path)
    yield
    resource.setrlimit(resource.RLIMIT_CORE, before)


def watch(*arguments, status):
    corewalk("run", "--json", "-o", "report.json", *arguments, status=status)
    with open("report.json") as report:
        return json.load(report)


def start(script):
    """Runs a shell script that prints its pid when it is ready; returns corewalk and that pid."""
    process = subprocess.Popen([COREWALK, "run", "--", "sh", "-c", script], text=True,
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0)
    return process, int(process.stdout.readline())


def test_input_output_and_status_pass_through():
    result = corewalk("run", "--", "sh", "-c", "cat; echo two >&2; exit 42", input="one", status=42)
    assert (result.stdout, result.stderr) == ("one", "two\n")


def test_the_command_inherits_signals_and_descriptors_unchanged():
    look = ["sh", "-c", "ls /proc/$$/fd; exec grep -E 'Sig(Blk|Ign)' /proc/self/status"]
    under = ["env", "--ignore-signal=CHLD,HUP", "--block-signal=USR1"]
    assert run(*under, COREWALK, "run", "-o", "out", *look).stdout == run(*under, *look).stdout


def test_a_crash_that_the_command_hides_is_reported(program):
    result = corewalk("run", "--", "sh", "-c", f"echo before; sh -c '{program}; true'; echo after",
                      status=1)
    assert result.stdout == "before\nafter\n"
    assert "crashed: nowhere is null" in result.stderr
    assert re.search(r"#0 +fault +signals.c:\d+", result.stderr)


def test_a_signal_that_is_survived_is_no_crash(program):
    assert corewalk("run", "--", program, "survive", status=7).stdout == "survived\n"


@pytest.mark.parametrize("way", ["raise-again", "blocked", "all-threads", "leader-gone"])
def test_each_death_counts_once(program, way):
    report = watch("--", program, way, status=1)
    assert [bucket["count"] for bucket in report["buckets"]] == [1]
    assert report["buckets"][0]["signature"].startswith("memory-error in fault")
    assert report["errors"] == []


def test_a_seccomp_kill_is_traced_in_the_right_thread(program):
    [bucket] = watch("--", program, "seccomp", status=1)["buckets"]
    assert bucket["example"]["crash"]["signal_name"] == "SIGSYS"
    assert "forbidden_call" in functions(bucket["example"]["threads"][0])


def test_parallel_crashes_are_all_counted(program):
    script = f"for i in 1 2 3 4 5 6 7 8; do {program} & done; wait"
    assert [bucket["count"] for bucket in watch("sh", "-c", script, status=1)["buckets"]] == [8]


def test_kept_dumps_hold_every_thread(program, tmp_path):
    [bucket] = watch("--keep", "kept/dumps", "--", program, "among-threads", status=1)["buckets"]
    dump, beside = sorted((tmp_path / "kept" / "dumps").iterdir())
    assert beside == dump.with_suffix(".json")
    assert json.loads(beside.read_text())["signature"]["id"] == bucket["id"]
    assert bucket["dumps"] == [f"kept/dumps/{dump.name}"]
    report = trace(dump)
    assert report["signature"]["id"] == bucket["id"]
    assert ["idle" in functions(thread) for thread in report["threads"]] == [False] + [True] * 3


@pytest.mark.parametrize("pattern, status", [("signals", 5), ("* in fault*", 5), ("other", 1)])
def test_a_pattern_excuses_a_crash(program, tmp_path, pattern, status):
    report = watch("--expect", pattern, "--keep", "kept", "sh", "-c", f"{program}; exit 5",
                   status=status)
    assert [bucket["new"] for bucket in report["buckets"]] == [status == 1]
    assert len(list((tmp_path / "kept").iterdir())) == (2 if status == 1 else 0)


def test_a_baseline_excuses_only_its_buckets(program):
    watch(program, status=1)
    os.rename("report.json", "known.json")
    result = corewalk("run", "--baseline", "known.json", program, status=128 + signal.SIGSEGV)
    assert not result.stdout and "as expected" in result.stderr
    report = watch("--baseline", "known.json", program, "seccomp", status=1)
    assert ([bucket["new"] for bucket in report["buckets"]], len(report["vanished"])) == ([True], 1)


def test_a_signal_reaches_the_command():
    process, _ = start("trap 'echo caught; exit 3' TERM; echo $$; while :; do :; done")
    process.terminate()
    assert (process.communicate(timeout=30)[0], process.returncode) == ("caught\n", 3)


def test_death_by_a_signal_passes_through():
    corewalk("run", "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)
    corewalk("run", "sh", "-c", "kill -KILL $$", status=-signal.SIGKILL)


def test_job_control_stops_and_continues_both():
    process, command = start("echo $$; read line; echo $line")
    os.killpg(process.pid, signal.SIGTSTP)
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
    assert re.search("State:.[tT]", Path(f"/proc/{command}/status").read_text())
    os.killpg(process.pid, signal.SIGCONT)
    assert (process.communicate("on\n", timeout=30)[0], process.returncode) == ("on\n", 0)


def test_a_daemon_outlives_the_command():
    process, _ = start("exec 3<&0; (read line <&3; echo $line) & echo $$")
    assert process.wait(timeout=30) == 0
    assert process.communicate("alive\n", timeout=30)[0] == "alive\n"


@pytest.mark.parametrize("arguments, complaint", [
    (["no-such-command"], "cannot run no-such-command: No such file"),
    (["--keep", "/dev/null/dumps", "true"], "--keep"),
    (["--baseline", "absent", "true"], "absent: cannot open"),
    (["strace", "-f", "-o", "/dev/null", COREWALK, "run", "true"], "cannot trace the command"),
])
def test_what_cannot_be_run(arguments, complaint):
    # The inner corewalk is traced by strace, where LeakSanitizer cannot work.
    environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
    assert complaint in corewalk("run", *arguments, status=2, env=environment).stderr


def test_a_full_disk_is_named_as_such():
    result = run("sh", "-c", '"$@" >/dev/full', "sh", COREWALK, "run", "-o-", "sh", "-c",
                 "kill -SEGV $$", status=2, env={**os.environ, "LC_ALL": "C"})
    assert "cannot write the output: No space left" in result.stderr
