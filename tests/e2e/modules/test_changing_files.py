"""A file that is rewritten while it is read neither kills the library's host nor gives wrong names.

Each test rewrites the file after its first access, then after its second, and so on to its last.
"""
import itertools
import os
import re
import subprocess
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.harness import COREWALK, CORPUS, build, corewalk, crash, run, trace
from support.install import build_against_tree
from support.modules import CHAIN, build_id, build_pair, split_debug, top

IMPOSTORS = ["-Dstore_cell=wrong_cell", "-Dcall_library=wrong_call"]


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    rewriter = build(CORPUS / "library" / "rewriter.c", folder, "-shared", "-fPIC",
                     name="rewriter.so")
    return SimpleNamespace(rewriter=rewriter, client=build_against_tree("client.c", folder))


def rewrites(tools, victim, content):
    """Yields, for each access to the victim, an environment that rewrites it there."""
    original = victim.read_bytes()
    for count in itertools.count(1):
        yield {**os.environ, "LD_PRELOAD": tools.rewriter, "REWRITE_AT": str(count),
               "REWRITE_FILE": victim, "REWRITE_FROM": content,
               "ASAN_OPTIONS": "verify_asan_link_order=0"}
        if victim.read_bytes() == original:
            assert count > 1, "the file was never read"
            return
        victim.write_bytes(original)


def build_scene(folder, kind, *flags):
    """A crash in `folder`, and its file of that kind."""
    (folder / "debug").mkdir(parents=True)
    split = ["-gsplit-dwarf"] if kind == "dwo" else []
    program, library = build_pair(folder, *flags, *split)
    core = crash(folder, program)
    if kind == "debug":
        victim = split_debug(library, folder / "debug" / "libcell.so.debug")
    elif kind == "dwo":
        [victim] = library.parent.glob("*.dwo")
    elif kind == "index":
        before = set(Path(os.environ["XDG_CACHE_HOME"]).rglob("*.index"))
        corewalk("index", library)
        [victim] = set(Path(os.environ["XDG_CACHE_HOME"]).rglob("*.index")) - before
    elif kind == "sym":
        victim = write_breakpad_symbols(library, folder / "debug" / "libcell.so.sym")
    else:
        victim = {"program": program, "library": library, "dump": core}[kind]
    return SimpleNamespace(core=core, victim=victim, debug=folder / "debug", library=library)


def write_breakpad_symbols(library, path):
    identity = build_id(library)
    guid = uuid.UUID(bytes_le=bytes.fromhex(identity)[:16]).hex.upper()
    functions = re.findall(r"^(\w+) (\w+) [tT] (\w+)$", run("nm", "-S", library).stdout, re.M)
    path.write_text(f"MODULE Linux x86_64 {guid}0 libcell.so\nINFO CODE_ID {identity.upper()}\n"
                    + "".join(f"FUNC {start} {size} 0 {name}\n" for start, size, name in functions))
    run("strip", library)
    return path


@pytest.mark.parametrize("content", ["nothing", "another build"])
@pytest.mark.parametrize("kind", ["program", "library", "debug", "dwo", "index", "sym", "dump"])
def test_trace(tmp_path, tools, kind, content):
    scene = build_scene(tmp_path / "true", kind)
    source = os.devnull if content == "nothing" else build_scene(
        tmp_path / "else", kind, *IMPOSTORS).victim

    def check(result):
        assert "wrong_" not in result.stdout
        if result.returncode:
            assert re.search("shrank|overwritten|not a dump|cut off", result.stderr)

    for env in rewrites(tools, scene.victim, source):
        result = run(tools.client, scene.core, scene.debug, env=env, status=None)
        assert result.returncode in ((0, 1) if kind == "dump" else (0,))
        check(result)
        if kind == "index":
            assert "frame store_cell" in result.stdout
    for env in rewrites(tools, scene.victim, source):
        result = corewalk(scene.core, "--debug-dir", scene.debug, env=env, status=None)
        assert result.returncode in (0, 2)
        check(result)


@pytest.mark.parametrize("kind", ["library", "dwo"])
def test_no_index_of_a_changed_file(tmp_path, tools, kind):
    scene = build_scene(tmp_path / "true", kind)
    other = tmp_path / "other"
    other.write_bytes(scene.victim.read_bytes().replace(b"store_cell", b"wrong_cell"))
    for count, env in enumerate(rewrites(tools, scene.victim, other)):
        cache = tmp_path / f"cache{count}"
        corewalk("index", scene.library, env={**env, "XDG_CACHE_HOME": cache}, status=None)
        is_rewritten = scene.victim.read_bytes() == other.read_bytes()
        indexes = [path.read_bytes() for path in cache.rglob("*.index")]
        assert indexes or is_rewritten
        assert all((b"wrong_cell" in index) == is_rewritten for index in indexes)


@pytest.mark.parametrize("change, status", [
    (lambda path: path.write_bytes(path.read_bytes().replace(b"store_cell", b"wrong_cell")), 2),
    (lambda path: path.rename(path.with_name("old")), 0),
    (Path.unlink, 0),
], ids=["rewritten", "renamed", "deleted"])
def test_symbolize_between_two_questions(tmp_path, change, status):
    _, library = build_pair(tmp_path)
    question = re.search(r"(\w+) \w store_cell", run("nm", library).stdout)[1] + "\n"
    with subprocess.Popen([COREWALK, "symbolize", "--exe", library], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        process.stdin.write(question)
        process.stdin.flush()
        assert "store_cell" in process.stdout.readline()
        change(library)
        answer, complaint = process.communicate(question)
    assert process.returncode == status
    assert "changed" in complaint and not answer if status else "store_cell" in answer


def test_dump_that_only_grows(tmp_path, tools):
    scene = build_scene(tmp_path, "dump")
    longer = tmp_path / "longer"
    longer.write_bytes(scene.core.read_bytes() + bytes(4096))
    for env in rewrites(tools, scene.core, longer):
        assert top(trace(scene.core, env=env)) == CHAIN
