"""`corewalk capture` and its promises to the process."""
import contextlib
import os
import shutil
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest

from support.dumps import SOURCES, lldb_pcs, need, our_pcs, without_own_stream
from support.harness import COREWALK, KEEP_FRAMES, build, corewalk, functions, in_order, run, trace

NAMES = ["prog", "alpha", "two words", "naïve", "delta"]
SECRET = "hunter2-in-the-environment"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(SOURCES / "live.c", tmp_path_factory.mktemp("live"), *KEEP_FRAMES, "-pthread")


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def status_of(pid, field, tid=None):
    text = Path(f"/proc/{pid}/task/{tid or pid}/status").read_text(errors="replace")
    return text.split(f"\n{field}:\t")[1].split()[0]


def states(pid):
    return {status_of(pid, "State", tid) for tid in os.listdir(f"/proc/{pid}/task")}


@contextlib.contextmanager
def started(*command, settle_in="S", stdin=subprocess.PIPE, **options):
    with subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, text=True,
                          **options) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            if settle_in:
                wait_until(lambda: states(process.pid) == set(settle_in))
            yield process
        finally:
            process.kill()


def capture(process, folder, **options):
    corewalk("capture", process.pid, "-o", folder / "out.dmp", **options)
    return folder / "out.dmp"


def test_every_thread_with_its_name_and_stack(program, tmp_path):
    with started(program, "idle") as process:
        tids = sorted(int(tid) for tid in os.listdir(f"/proc/{process.pid}/task"))
        dump = capture(process, tmp_path)
        wait_until(lambda: states(process.pid) == {"S"})
        assert status_of(process.pid, "TracerPid") == "0"
        at_once = trace("--pid", process.pid)
    report = trace(dump)
    assert report["crash"] is None
    assert report["process"]["cmdline"] == f"{program} idle"
    assert sorted(thread["tid"] for thread in report["threads"]) == tids
    assert [thread["name"] for thread in report["threads"]] == NAMES
    for thread, root in zip(report["threads"], ["main"] + ["worker"] * 4):
        assert in_order(["pause", "wait_for_ever", root], functions(thread))
        assert thread["stop"] == "outermost"
    assert our_pcs(at_once) == our_pcs(report)

    standard = trace(without_own_stream(dump, tmp_path / "standard.dmp"))
    assert our_pcs(standard) == our_pcs(report)
    assert [thread["name"] for thread in standard["threads"]] == NAMES
    assert standard["process"] == report["process"]


def test_lldb_shows_the_same_frames(program, tmp_path):
    with started(program, "idle") as process:
        dump = capture(process, tmp_path)
    assert lldb_pcs(dump) == our_pcs(trace(dump))


def test_the_file_is_private_and_holds_no_environment(program, tmp_path):
    with started(program, "idle", env={"FIRST": SECRET, "LAST": SECRET}) as process:
        dump = capture(process, tmp_path, preexec_fn=lambda: os.umask(0))
    assert stat.S_IMODE(dump.stat().st_mode) == 0o600
    assert SECRET.encode() not in dump.read_bytes()
    assert os.listdir(tmp_path) == [dump.name]


def test_a_stopped_process_stays_stopped(program, tmp_path):
    with started(program, "idle") as process:
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: states(process.pid) == {"T"})
        assert len(trace(capture(process, tmp_path))["threads"]) == len(NAMES)
        wait_until(lambda: states(process.pid) == {"T"})
        process.send_signal(signal.SIGCONT)
        wait_until(lambda: states(process.pid) == {"S"})


def test_no_signal_is_lost_even_if_corewalk_is_killed(program, tmp_path):
    with started(program, "signals", settle_in=None) as process:
        for _ in range(5):
            capture(process, tmp_path)
        for _ in range(40):
            with subprocess.Popen([COREWALK, "capture", str(process.pid), "-o", "cut.dmp"],
                                  cwd=tmp_path) as capturing:
                while status_of(process.pid, "TracerPid") == "0" and capturing.poll() is None:
                    pass
                capturing.kill()
        process.terminate()
        assert process.communicate(timeout=20)[0] == "lost 0\n"
    assert set(os.listdir(tmp_path)) <= {"out.dmp", "cut.dmp"}


def test_threads_born_meanwhile(program, tmp_path):
    with started(program, "relay", settle_in=None) as process:
        for _ in range(5):
            assert len(trace(capture(process, tmp_path))["threads"]) > len(NAMES)


def test_a_process_whose_main_thread_has_ended(program, tmp_path):
    with started(program, "headless", settle_in="SZ") as process:
        report = trace(capture(process, tmp_path))
    assert [thread["name"] for thread in report["threads"]] == NAMES[1:]
    assert "worker" in functions(report["threads"][0])


def test_a_thread_in_uninterruptible_sleep(program, tmp_path):
    with started(program, "vfork", settle_in="SD") as process:
        result = corewalk("capture", process.pid, "-o", tmp_path / "out.dmp", timeout=20)
        assert process.communicate(timeout=20)[0] == "woke\n"
    assert f"thread {process.pid} could not be stopped" in result.stderr
    main, *workers = trace(tmp_path / "out.dmp")["threads"]
    assert "vfork" in functions(main)[0]
    assert all("worker" in functions(thread) for thread in workers)


def test_a_process_that_keeps_starting_a_program(program, tmp_path):
    with started(program, "restart", settle_in=None) as process:
        for _ in range(10):
            result = corewalk("capture", process.pid, "-o", tmp_path / "out.dmp", status=None,
                              timeout=20)
            assert result.returncode == 0 or f"process {process.pid}: " in result.stderr
        assert process.poll() is None
    # A capture may lose the race with exec, but not all of them.
    assert trace(tmp_path / "out.dmp")["process"]["pid"] == process.pid


def test_code_that_cannot_be_found_again(program, tmp_path):
    plugin = build(SOURCES / "plugin.c", tmp_path, *KEEP_FRAMES, "-shared", "-fPIC", name="p.so")
    with plugin.open("rb") as file, started(program, "plugin", stdin=file) as process:
        plugin.unlink()
        report = trace(capture(process, tmp_path))
    assert in_order(["wait_for_ever", "plugin_calls_back", "main"], functions(report["threads"][0]))


def test_a_deleted_program_still_unwinds(program, tmp_path):
    copy = Path(shutil.copy(program, tmp_path))
    with started(copy, "idle") as process:
        before = trace("--pid", process.pid)
        copy.unlink()
        after = trace(capture(process, tmp_path))
    assert our_pcs(after) == our_pcs(before)


def test_a_process_with_files_of_its_own(program, tmp_path):
    need("unshare")
    (tmp_path / "private").mkdir()
    contain = ["unshare", "--map-root-user", "--mount"]
    if run(*contain, "true", status=None).returncode:
        pytest.skip("namespaces are not allowed here")
    script = 'mount -t tmpfs none private && cp "$0" private && exec private/prog idle'
    with started(*contain, "sh", "-c", script, program, cwd=tmp_path) as process:
        at_once = trace("--pid", process.pid)
        dump = capture(process, tmp_path)
    assert "worker" in functions(at_once["threads"][1])
    assert "worker" in functions(trace("--exe", program, dump)["threads"][1])
    # With the namespace gone, the program's own tables are still in the dump.
    assert our_pcs(trace("--unwind", "cfi", dump)) == our_pcs(at_once)


def test_another_tracer_is_named(program, tmp_path):
    need("gdb")
    with started(program, "idle") as process:
        with subprocess.Popen(["gdb", "-nx", "-q", "-readnever", "-p", str(process.pid)],
                              stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as gdb:
            wait_until(lambda: states(process.pid) == {"t"})
            result = corewalk("capture", process.pid, "-o", tmp_path / "out.dmp", status=2)
    assert f"process {gdb.pid} is already tracing it" in result.stderr
    assert not os.listdir(tmp_path)


def test_no_permission(program, tmp_path):
    if os.geteuid() != 0:
        pytest.skip("needs root, to give the process more rights than corewalk")
    need("setpriv")
    with started(program, "idle") as process:
        result = run("setpriv", "--bounding-set=-sys_ptrace", COREWALK, "capture", process.pid,
                     "-o", tmp_path / "out.dmp", status=2)
    assert "cannot attach: Operation not permitted" in result.stderr


def test_a_process_that_has_exited(tmp_path):
    with subprocess.Popen(["true"]) as process:
        wait_until(lambda: states(process.pid) == {"Z"})
        assert "it has exited" in corewalk("capture", process.pid, "-o", tmp_path / "out.dmp",
                                           status=2).stderr
    assert "no such process" in corewalk("capture", process.pid, "-o", tmp_path / "out.dmp",
                                         status=2).stderr
