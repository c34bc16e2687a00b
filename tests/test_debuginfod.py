"""Files come from a debuginfod server on loopback, and a server that fails costs only its files."""
import contextlib
import os
import shutil
import socket
import subprocess
import threading
import time
import urllib.request

import pytest

from harness import corewalk, crash, trace
from modules_support import (CHAIN, build_id, build_library, build_pair, module, split_debug, top,
                             warning)


def listener():
    return socket.create_server(("127.0.0.1", 0))


def url_of(server):
    return "http://%s:%d" % server.getsockname()


def is_served(url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with contextlib.suppress(OSError), opener.open(url, timeout=10):
        return True
    return False


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A core whose program and library exist only on a server, and that server's URL."""
    folder = tmp_path_factory.mktemp("served")
    files = build_pair(folder)
    core = crash(folder, files[0])
    store = folder / "store"
    with listener() as probe:
        url, port = url_of(probe), probe.getsockname()[1]
    wanted = [f"{url}/buildid/{build_id(path)}/{kind}"
              for path in files for kind in ("executable", "debuginfo")]
    for path in files:
        split_debug(path, store / f"{path.name}.debug")
        shutil.move(path, store)

    with subprocess.Popen(["debuginfod", "-F", "-d", ":memory:", "-p", str(port), store],
                          env={**os.environ, "DEBUGINFOD_URLS": ""},
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 60
            while not all(map(is_served, wanted)):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            yield core, url
        finally:
            server.kill()


@pytest.fixture
def ask(monkeypatch, tmp_path):
    def trace_with_server(core, url):
        monkeypatch.setenv("DEBUGINFOD_URLS", url)
        return trace(core)

    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return trace_with_server


def test_found(served, ask):
    warning(trace(served[0]), "libcell.so", "DEBUGINFOD_URLS")
    report = ask(*served)
    assert top(report) == CHAIN
    assert report["threads"][0]["frames"][0]["file"].endswith("lib.c")
    assert module(report, "libcell.so")["status"] == "verified"
    assert report["warnings"] == []


def test_missing(served, ask, tmp_path):
    program, library = build_pair(tmp_path, "-DREBUILT")
    report = ask(crash(tmp_path, program, f"unlink={library}"), served[1])
    assert top(report, 1) == [None]
    warning(report, library, "is missing")


def test_wrong_file_from_the_server(served, ask, tmp_path):
    place = tmp_path / "buildid" / module(trace(served[0]), "libcell.so")["build_id"]
    place.mkdir(parents=True)
    for name in "executable", "debuginfo":
        build_library(place, "-DREBUILT", name=name)
    assert top(ask(served[0], tmp_path.as_uri()), 1) == [None]


def test_stalled(served, ask, monkeypatch):
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1")
    with listener() as silent:
        report = ask(served[0], url_of(silent))
    assert report["threads"][0]["frames"][0]["module"] == "libcell.so"
    warning(report, "stalled", "DEBUGINFOD_TIMEOUT")


def test_refused(served, ask):
    with listener() as closed:
        url = url_of(closed)
    warning(ask(served[0], url), "debuginfod request failed")


def trace_while_editing(folder, edit):
    """Edits a program that corewalk has mapped, while it waits for the program's debug file."""
    program, _ = build_pair(folder, "-s")
    core = crash(folder, program)

    def answer(server):
        with contextlib.suppress(OSError):
            while True:
                with server.accept()[0] as connection:
                    if build_id_text in connection.recv(4096):
                        edit(program)
                    connection.sendall(b"HTTP/1.0 404 Not Found\r\n\r\n")

    build_id_text = build_id(program).encode()
    with listener() as server:
        threading.Thread(target=answer, args=[server], daemon=True).start()
        result = corewalk(core, status=None, env={
            **os.environ, "DEBUGINFOD_URLS": url_of(server), "no_proxy": "127.0.0.1"})
        server.shutdown(socket.SHUT_RDWR)
    return result


def test_file_that_shrinks_while_mapped(tmp_path):
    result = trace_while_editing(tmp_path, lambda path: os.truncate(path, 0))
    assert result.returncode == 2
    assert "shrank" in result.stderr


def test_file_that_changes_while_mapped(tmp_path):
    result = trace_while_editing(tmp_path, lambda path: os.utime(path, (1, 1)))
    assert "changed while it was being read" in result.stdout
