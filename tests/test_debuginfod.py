"""Files come from a debuginfod server on loopback, and a server that fails costs only its files."""
import contextlib
import json
import os
import shutil
import socket
import subprocess
import threading
import time

import pytest

from harness import COREWALK, corewalk, crash, run, trace
from modules_support import (CHAIN, build_id, build_library, build_pair, module, split_debug, top,
                             warning)

PORT = "8002"
SERVER_URL = f"http://127.0.0.1:{PORT}"
ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c",
            'ip link set lo up && echo isolated && exec "$@" >&2', "sh"]


def listener():
    return socket.create_server(("127.0.0.1", 0))


def url_of(server):
    return "http://%s:%d" % server.getsockname()


@pytest.fixture(scope="module")
def core(store):
    return store.parent / "core"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """The only folder that still has the program and the library of a core."""
    folder = tmp_path_factory.mktemp("served")
    files = build_pair(folder)
    crash(folder, files[0])
    for path in files:
        split_debug(path, folder / "store" / f"{path.name}.debug")
        shutil.move(path, folder / "store")
    return folder / "store"


@pytest.fixture(scope="module")
def in_network(store, tmp_path_factory):
    """The words that run a command beside a debuginfod server of the store.

    debuginfod listens on every interface, so it gets a network that has only a loopback one.
    """
    def is_served(path, kind):
        cache = tmp_path_factory.mktemp("asked")  # a miss would be remembered
        return run(*enter, "debuginfod-find", kind, build_id(path), status=None, env={
            **os.environ, "DEBUGINFOD_URLS": SERVER_URL, "DEBUGINFOD_CACHE_PATH": cache,
            "no_proxy": "127.0.0.1"}).returncode == 0

    if run(*ISOLATED, "true", status=None).returncode:
        pytest.skip("network namespaces are not allowed here")
    with subprocess.Popen([*ISOLATED, "debuginfod", "-F", "-d", ":memory:", "-p", PORT, store],
                          env={**os.environ, "DEBUGINFOD_URLS": ""},
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout.readline() == b"isolated\n"
            enter = ["nsenter", "--user", "--net", "--preserve-credentials", "--target", server.pid]
            deadline = time.monotonic() + 60
            while not all(is_served(path, kind) for kind in ("executable", "debuginfo")
                          for path in store.iterdir() if path.suffix != ".debug"):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            yield enter
        finally:
            server.kill()


@pytest.fixture
def ask(monkeypatch, tmp_path):
    def trace_with_server(core, url, prefix=()):
        monkeypatch.setenv("DEBUGINFOD_URLS", url)
        return json.loads(run(*prefix, COREWALK, "--json", core).stdout)

    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return trace_with_server


def test_found(core, in_network, ask):
    warning(trace(core), "libcell.so", "DEBUGINFOD_URLS")
    report = ask(core, SERVER_URL, in_network)
    assert top(report) == CHAIN
    assert report["threads"][0]["frames"][0]["file"].endswith("lib.c")
    assert module(report, "libcell.so")["status"] == "verified"
    assert report["warnings"] == []


def test_missing(in_network, ask, tmp_path):
    program, library = build_pair(tmp_path, "-DREBUILT")
    report = ask(crash(tmp_path, program, f"unlink={library}"), SERVER_URL, in_network)
    assert top(report, 1) == [None]
    warning(report, library, "is missing")


def test_wrong_file_from_the_server(core, ask, tmp_path):
    place = tmp_path / "buildid" / module(trace(core), "libcell.so")["build_id"]
    place.mkdir(parents=True)
    for name in "executable", "debuginfo":
        build_library(place, "-DREBUILT", name=name)
    assert top(ask(core, tmp_path.as_uri()), 1) == [None]


def test_stalled(core, ask, monkeypatch):
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1")
    with listener() as silent:
        report = ask(core, url_of(silent))
    assert report["threads"][0]["frames"][0]["module"] == "libcell.so"
    warning(report, "stalled", "DEBUGINFOD_TIMEOUT")


def test_refused(core, ask):
    with listener() as closed:
        url = url_of(closed)
    warning(ask(core, url), "debuginfod request failed")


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
