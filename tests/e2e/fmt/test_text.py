"""The text report's first screen, on a pipe and on terminals."""
import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios

import pytest

from support.harness import COREWALK, KEEP_FRAMES, build, corewalk, crash
from support.reports import frame, report, runtime, thread

STRING = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >"
PUT = f"db::Store<std::map<{STRING}, {STRING} > >::put"


def piped(saved, *flags):
    with open("saved.json", "w") as file:
        json.dump(saved, file)
    return corewalk("trace", *flags, "saved.json").stdout


def on_terminal(columns, *words):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    output = b""
    with subprocess.Popen([COREWALK, "trace", *words], stdout=theirs), open(ours, "rb", 0) as file:
        os.close(theirs)
        with pytest.raises(OSError):  # how a terminal ends
            while chunk := file.read(4096):
                output += chunk
    return re.sub("\r|\x1b.*?m", "", output.decode())


def rows(text):
    return [" ".join(line.split()[:3 - line.startswith("  #")]) if "#" in line else line.strip()
            for line in text.splitlines() if line[:2] in ("  ", "* ")]


def test_plumbing_is_counted_and_frames_keep_their_numbers():
    saved = report(thread(1, *runtime("kill", "a", "b", "c", "abort"), frame("check"),
                          frame("main"), *runtime("d", "e")))
    assert rows(piped(saved)) == ["#0 kill", "... 3 frames in libc.so.6", "#4 abort", "* #5 check",
                                  "* #6 main", "... 2 frames in libc.so.6"]
    assert len(rows(piped(saved, "--all-frames"))) == 9


@pytest.mark.parametrize("mark", ["gap", "doubtful"])
def test_gaps_and_doubtful_frames_are_never_hidden(mark):
    frames = runtime(*"abcdefg")
    frames[3].update({mark: True, "plumbing": True})
    assert "#3 d" in rows(piped(report(thread(1, frame("main"), *frames[1:]))))


def test_an_idle_thread_opens_with_what_it_called():
    idle = thread(2, *runtime("futex", "wait64", "common", "pthread_cond_wait"), frame("work"))
    assert rows(piped(report(thread(1, frame("main")), idle)))[1:] == [
        "... 3 frames in libc.so.6", "#3 pthread_cond_wait", "* #4 work"]


def test_grouped_threads_keep_their_names():
    idle = frame("work")
    saved = report(thread(1, frame("main")),
                   *(thread(tid, idle, name=f"io-{tid % 3}") for tid in range(3, 9)))
    assert 'Threads 3-8 "io-0", "io-1", "io-2" (6 with' in piped(saved)


def test_files_are_told_apart():
    paths = ["/app/net/tcp/util.c", "/app/disk/tcp/util.c", "/app/ui/util.c", "/app/main.c",
             "/app/parser/mod.rs", "/crates/json/src/lib.rs"]
    text = piped(report(thread(1, *(frame("f", file=path) for path in paths))))
    assert re.findall(r" (\S+):7 ", text) == ["net/tcp/util.c", "disk/tcp/util.c", "ui/util.c",
                                              "main.c", "parser/mod.rs", "json/src/lib.rs"]


@pytest.mark.parametrize("name, columns, shown", [
    (PUT, 80, "db::Store<std::map<...> >::put"),
    (PUT, 120, "db::Store<std::map<std::basic_string<...>, std::basic_string<...> > >::put"),
    (f"Log<{STRING}>::operator<<", 50, "Log<...>::operator<<"),
    (f"Ptr<{STRING}>::operator->", 50, "Ptr<...>::operator->"),
    ("alpha::" * 12 + "run::{closure#0}", 40, "...::run::{closure#0}"),
    ("example.com/some/long/module/path/store.(*Table).Put", 42, ".../store.(*Table).Put"),
    ("f" * 70, 60, "f" * 70),
])
def test_a_terminal_shortens_all_but_the_name_and_the_line(name, columns, shown):
    assert f"  {name}  store.c:7" in piped(report(thread(1, frame(name))))
    text = on_terminal(columns, "saved.json")
    assert re.search(rf"#0  {re.escape(shown)}\s+store.c:7", text)
    assert all(len(line) <= columns or "f" * 70 in line
               for line in text.splitlines() if "store.c:7" in line)


def test_prose_is_broken_between_words_on_a_terminal_only():
    message = " ".join(["überlänge"] * 30)
    saved = report(thread(1, frame("main")))
    saved["crash"]["message"] = message
    assert message in piped(saved)
    text = on_terminal(80, "--color", "always", "saved.json")
    assert max(map(len, text.splitlines())) in range(71, 81) and message in " ".join(text.split())


def test_the_header_has_the_place_and_only_text_has_the_command(tmp_path):
    (tmp_path / "a.c").write_text("#include <assert.h>\nvoid check(int n) {\nassert(n < 0); }\n"
                                  "int main(int n, char **v) { check(n); }\n")
    core = crash(tmp_path, build(tmp_path / "a.c", tmp_path, *KEEP_FRAMES), "--tenant=acme")
    header = corewalk(core).stdout.split("\n\n")[0].splitlines()
    assert header[1] == "at: a.c:3, in check"
    assert any(re.fullmatch("command: .*prog --tenant=acme", line) for line in header)
    for words in (["trace", "--format=markdown"], ["trace", "--format=html"], ["triage"]):
        assert "acme" not in corewalk(*words, core).stdout


def test_only_a_library_that_matters_is_warned_of(tmp_path):
    """The stripped library either faults, or only calls the function that does."""
    (tmp_path / "lib.c").write_text("static void inner(void (*f)(void)) { f(); *(int *)8 = 1; }\n"
                                    "void call(void (*f)(void)) { inner(f); }\n")
    (tmp_path / "a.c").write_text("void call(void (*)(void)); void good(void) {}\n"
                                  "void bad(void) { *(int *)8 = 1; }\n"
                                  "int main(int n, char **v) { call(n > 1 ? bad : good); }\n")
    (tmp_path / "usr/lib").mkdir(parents=True)  # so that it is not the program's own
    library = build(tmp_path / "lib.c", tmp_path / "usr/lib", "-shared", "-fPIC", "-s",
                    name="libcall.so")
    program = build(tmp_path / "a.c", tmp_path, "-g", library)
    warning = r"libcall.so .* has no symbols"
    assert re.search(warning, corewalk(crash(tmp_path, program)).stdout)
    assert not re.search(warning, corewalk(crash(tmp_path, program, "bad")).stdout)


def test_without_lines_the_header_has_the_function_and_its_address():
    bare = frame("check", offset="0x40")
    del bare["file"], bare["line"]
    assert "\nat: app+0x40, in check\n" in piped(report(thread(1, *runtime("abort"), bare)))
