"""One rule for the -o flag of every command, and the dumps of `run --keep`."""
import gzip
import json
import os
import re
import shutil
import stat
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

from support.harness import COREWALK, CORPUS, build, corewalk, crash, run
from support.hook import ALICE, BOB, as_user, let_read, needs_root, open_folder, require_mounts

SOURCE = CORPUS / "hook" / "crasher.c"
# How each command's output begins.
MAGIC = {"shrink": b"MDMP", "capture": b"MDMP", "bundle": b"\xfd7zXZ", "triage": b"1 crash",
         "run": b"No crashes"}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    program = build(SOURCE, folder, "-g")
    for way in ("divide", "null"):
        crash(folder, program, way).rename(folder / way)
    return folder


@pytest.fixture(autouse=True)
def folder(originals, tmp_path, monkeypatch):
    shutil.copytree(originals, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=MAGIC)
def command(request):
    """Gives the words that make one of the commands write to a path."""
    name = request.param
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        def words(path):
            operand = {"capture": process.pid, "run": "true"}.get(name, "null")
            return [str(word) for word in (COREWALK, name, "-o", path, operand)]

        words.magic = MAGIC[name]
        yield words


def refused(path, *words, **options):
    """Runs a command that must leave the file alone, and returns its complaint."""
    before = Path(path).read_bytes()
    result = run(*words, status=2, **options)
    assert Path(path).read_bytes() == before
    return result.stderr


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/{fd}", "/proc/self/fd/{fd}", "link",
                                  "/proc/thread-self/fd/{fd}", "/proc/{pid}/fd/{fd}", "log"])
def test_a_descriptor_is_appended_to(command, name):
    Path("log").write_bytes(b"earlier\n")
    with open("log", "ab", 0) as log:
        os.symlink(f"/dev/fd/{log.fileno()}", "far")
        os.symlink("far", "link")
        subprocess.run(command(name.format(fd=log.fileno(), pid=os.getpid())), check=True,
                       stdout=log if name in ("/dev/stdout", "log") else subprocess.DEVNULL,
                       pass_fds=[log.fileno()])
        log.write(b"later\n")
    text = Path("log").read_bytes()
    assert text.startswith(b"earlier\n" + command.magic) and text.endswith(b"later\n")


def test_a_report_follows_the_commands_output_in_a_shared_file():
    run("sh", "-c", f"{{ {COREWALK} run -o /dev/stdout echo one; echo two; }} > log")
    assert Path("log").read_text() == "one\nNo crashes\ntwo\n"


def test_pipes_and_devices_are_written_through(command):
    assert subprocess.run(command("/dev/stdout"), capture_output=True,
                          check=True).stdout.startswith(command.magic)
    os.mkfifo("fifo")
    with subprocess.Popen(command("fifo")) as writer:
        assert Path("fifo").read_bytes().startswith(command.magic)
    assert writer.returncode == 0 and stat.S_ISFIFO(os.stat("fifo").st_mode)
    run(*command("/dev/null"))
    assert "cannot write" in run(*command("/dev/full"), status=2).stderr


def test_a_descriptor_that_is_closed_or_read_only_is_an_error(command):
    assert "Bad file descriptor" in run(*command("/dev/fd/77"), status=2).stderr
    Path("notes").write_text("notes")
    with open("notes") as notes:
        assert "Bad file descriptor" in refused("notes", *command("/dev/stdin"), stdin=notes)


def test_a_link_stays_and_its_file_is_written(command):
    os.mkdir("sub")
    os.symlink("../target", "sub/link")
    for _ in ("absent", "present"):
        run(*command("sub/link"))
        assert os.path.islink("sub/link") and Path("target").read_bytes().startswith(command.magic)


def test_programs_dumps_and_symbols_are_never_replaced(command):
    build(SOURCE, ".", "-shared", "-fPIC", name="lib.so")
    Path("script").write_text("#!/bin/sh\n")
    Path("prog.sym").write_text("MODULE Linux x86_64 0123 prog\n")
    Path("prog.crash").write_text("ProblemType: Crash\nCoreDump: base64\n")
    Path("core.gz").write_bytes(gzip.compress(Path("divide").read_bytes()))
    Path("manifest.json").write_text("{}")
    with tarfile.open("cores.tar.xz", "w:xz", preset=0) as tar:
        tar.add("manifest.json")
        tar.add("divide")
    with zipfile.ZipFile("app.apk", "w") as archive:
        archive.write("lib.so")
    os.symlink("prog", "link")
    for path, words in {"prog": "program", "link": "program", "lib.so": "library",
                        "script": "program", "prog.sym": "symbol", "prog.crash": "dump",
                        "divide": "dump", "core.gz": "dump", "cores.tar.xz": "dump",
                        "app.apk": "binary"}.items():
        assert words in refused(path, *command(path))


@pytest.mark.parametrize("name", ["shrink", "bundle"])
def test_a_compressed_dump_is_refused_by_its_start(name):
    Path("big.gz").write_bytes(gzip.compress(Path("divide").read_bytes() + os.urandom(8 << 20), 1))
    run("strace", "-o", "calls", "-etrace=read,pread64", "-P", "big.gz",
        "-EASAN_OPTIONS=detect_leaks=0", COREWALK, name, "null", "-o", "big.gz", status=2)
    sizes = re.findall(r"= (\d+)$", Path("calls").read_text(), re.M)
    assert 0 < sum(map(int, sizes)) < 2 << 20


@pytest.mark.parametrize("name", ["b.tar.xz", "b.zip", "b.tar.gz", "b.tar.bz2", "b.tar"])
def test_a_bundle_replaces_a_bundle_but_no_report(name):
    for core in ("null", "divide"):
        corewalk("bundle", core, "-o", name)
    assert "share_row" in corewalk(name).stdout
    Path("report").write_text(corewalk("--json", "null").stdout)
    assert "saved report" in refused("report", COREWALK, "bundle", "null", "-o", "report")


@pytest.mark.parametrize("spelling", ["{}", "./{}", "soft", "hard"])
@pytest.mark.parametrize("victim, words", [
    ("known", "triage --json --baseline known null"), ("known", "run --baseline known true"),
    ("known", "triage --merge --json known"), ("rules", "triage --rules rules null"),
    ("rules", "run --rules rules true"), ("list", "triage --list list"),
    ("list", "triage -"), ("rules", "triage --list list"), ("test.sh", "run sh test.sh"),
    ("rules", "shrink --exe rules null"), ("small", "shrink small")])
def test_no_input_is_replaced_under_any_name(victim, words, spelling):
    corewalk("triage", "--json", "-o", "known", "null")
    corewalk("shrink", "-o", "small", "null")
    Path("rules").write_text("skip function store_row\n")
    Path("list").write_text("null\nrules\n")
    Path("test.sh").write_text("touch ran\n")
    os.symlink(victim, "soft")
    os.link(victim, "hard")
    name, *rest = words.split()
    with open("list" if rest == ["-"] else os.devnull) as stdin:
        assert "name another file" in refused(victim, COREWALK, name, "-o",
                                              spelling.format(victim), *rest, stdin=stdin)
    assert not os.path.exists("ran")


@pytest.mark.parametrize("path", ["-", "/dev/stdout"])
def test_an_input_is_not_appended_to(path):
    assert "itself" in refused("null", "sh", "-c", f"{COREWALK} shrink null -o {path} >> null")


def test_a_source_file_is_not_replaced():
    shutil.copy(SOURCE, ".")
    for words in (["triage", "null"], ["run", "--source", "./prog"]):
        assert "source file" in refused(SOURCE.name, COREWALK, words[0], "-o", SOURCE.name,
                                        *words[1:])


def test_a_report_may_lie_in_the_folder_that_it_is_of():
    for _ in range(2):
        corewalk("triage", "-o", "report", ".")
    assert Path("report").read_text().startswith("2 crashes")


def write_reports(*names):
    for name, core in zip(names, ("null", "divide", "divide")):
        Path(name).parent.mkdir(exist_ok=True)
        corewalk("triage", "--json", "-o", name, core)


@pytest.mark.parametrize("flags", ["--merge --format html", "--merge --json", "--json"])
@pytest.mark.parametrize("names", ["day1.json day2.json", "day09.json day10.json day11.json",
                                   "1.json 2.json", "mon.json tue.json wed.json",
                                   "a/report.json b/report.json", "host-a host-b"])
def test_a_wildcard_after_the_flag_costs_no_report(flags, names):
    first, *rest = names.split()
    write_reports(first, *rest)
    assert "wildcard" in refused(first, COREWALK, "triage", *flags.split(), "-o", first, *rest)
    corewalk("triage", "--merge", f"--output={first}", *rest)
    assert "share_row" in Path(first).read_text()


@pytest.mark.parametrize("names, is_same_merge", [
    ("all.json shard-1.json shard-2.json", False), ("all.json shard-1.json", False),
    ("all.json 1.json 2.json", False), ("all.json mon.json tue.json", True)])
def test_a_merge_replaces_the_merge_before_it(names, is_same_merge):
    merged, *parts = names.split()
    write_reports(merged, *parts)
    if is_same_merge:
        os.unlink(merged)
    for _ in range(2):
        corewalk("triage", "--merge", "--json", "-o", merged, *parts)
    assert "share_row" in json.loads(Path(merged).read_text())["buckets"][0]["signature"]


def test_the_mode_is_kept(command):
    run(*command("out"), umask=0o022)
    is_report = b"crash" in command.magic
    assert stat.S_IMODE(os.stat("out").st_mode) == (0o644 if is_report else 0o600)
    for mode in (0o600, 0o664, 0o400):
        os.chmod("out", mode)
        run(*command("out"), umask=0o022)
        assert stat.S_IMODE(os.stat("out").st_mode) == mode


@needs_root
def test_the_owner_and_the_access_list_are_kept(command):
    Path("out").write_text("old")
    os.chown("out", ALICE, BOB)
    let_read("out", BOB)
    access_list = os.getxattr("out", "system.posix_acl_access")
    run(*command("out"))
    assert (os.stat("out").st_uid, os.stat("out").st_gid) == (ALICE, BOB)
    assert os.getxattr("out", "system.posix_acl_access") == access_list


@needs_root
def test_another_group_does_not_inherit_the_old_groups_rights():
    with open_folder() as folder:
        out = Path(folder, "out")
        out.write_text("old")
        out.chmod(0o640)
        os.chown(out, ALICE, BOB)
        os.chown(folder, ALICE, ALICE)
        run(*as_user(ALICE), shutil.copy(COREWALK, folder), "run", "-o", out, "true", cwd=folder)
        assert (out.stat().st_gid, stat.S_IMODE(out.stat().st_mode)) == (ALICE, 0o600)


def test_a_program_that_the_command_builds_stays_and_so_does_the_trace():
    result = corewalk("run", "-o", "app", "sh", "-c", "ulimit -c 0; cp prog app; ./app", status=2)
    assert Path("app").read_bytes() == Path("prog").read_bytes()
    assert re.search(r"#0 +store_row", result.stderr)


def test_no_file_takes_the_place_of_a_closed_standard_stream():
    script = f"{COREWALK} triage -j1 --json -o out prog null divide 2>&-"
    run("strace", "-o", "calls", "-y", "-etrace=write", "-EASAN_OPTIONS=detect_leaks=0",
        "sh", "-c", f"exec {script}")
    assert set(re.findall(r"^write\(2<(.*?)>", Path("calls").read_text(), re.M)) == {"/dev/null"}
    assert len(json.loads(Path("out").read_text())["buckets"]) == 2
    assert "cannot write" in run("sh", "-c", f"{COREWALK} null >&-", status=2).stderr
    run("sh", "-c", f"{COREWALK} run -o out test ! -e /dev/fd/2 2>&-")


def test_the_hook_works_with_no_output():
    script = f"{COREWALK} hook --store store --pipe 4194303 {os.geteuid()} 0 11 1 0 1 <null >&-"
    run("sh", "-c", script)
    assert corewalk("list", "--store", "store").stdout.startswith("1 crash")


@pytest.mark.parametrize("form", ["text", "json", "markdown", "html", "junit", "sarif", "folded"])
def test_a_dump_that_cannot_be_kept_is_mentioned(form):
    require_mounts()
    os.mkdir("kept")
    script = 'mount -n -t tmpfs -o size=16k none kept && "$@"; ls -A kept'
    result = run("unshare", "--mount", "sh", "-c", script, "sh", "prlimit", "--core=0", COREWALK,
                 "run", "--keep", "kept", "--format", form, "-o", "out", "./prog")
    assert re.search("no dump was kept: .*No space left", result.stderr)
    assert "no dump was kept" in Path("out").read_text() and "store_row" in Path("out").read_text()
    assert result.stdout == ""


def test_a_dump_is_kept_though_its_folder_was_removed_or_its_name_taken():
    corewalk("run", "--keep", "kept", "sh", "-c", "ulimit -c 0; rmdir kept; exec ./prog", status=1)
    assert sorted(path.suffix for path in Path("kept").iterdir()) == [".dmp", ".txt"]
    script = "ulimit -c 0; ln -s nowhere more/prog.$$.dmp; exec ./prog"
    corewalk("run", "--keep", "more", "sh", "-c", script, status=1)
    second, first = sorted(Path("more").glob("*.dmp"))
    assert first.is_symlink() and second.name.endswith(".2.dmp")
    assert "store_row" in corewalk(second).stdout
    assert "store_row" in second.with_suffix(".txt").read_text()
