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

from support.harness import COREWALK, CORPUS, build, crash, functions, run, trace
from support.modules import (CHAIN, build_id, build_library, build_pair, module, split_debug, top,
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


@contextlib.contextmanager
def answering(answer):
    """A server that gives every request one answer. Yields its URL and a list of the requests."""
    def serve():
        with contextlib.suppress(OSError):
            while True:
                with server.accept()[0] as connection:
                    requests.append(connection.recv(4096))
                    connection.sendall(answer)

    requests = []
    with listener() as server:
        threading.Thread(target=serve, daemon=True).start()
        yield url_of(server), requests
        server.shutdown(socket.SHUT_RDWR)


def status_line(number):
    return b"HTTP/1.0 %d X\r\n\r\n" % number


@pytest.mark.parametrize("answer, reason", [
    (status_line(401), "HTTP 401"), (status_line(503), "HTTP 503"), (b"", "no data"),
    (b"HTTP/1.0 200 OK\r\nContent-Length: 99\r\n\r\ncut", "partial file")])
def test_failure_is_neither_reported_nor_cached_as_a_miss(core, ask, answer, reason):
    with answering(answer) as (url, requests):
        warning(ask(core, url), "debuginfod request failed", reason)
        asked = len(requests)
        ask(core, url)
        assert len(requests) == 2 * asked > 0


def test_miss_is_cached(core, ask):
    with answering(status_line(404)) as (url, requests):
        assert not [text for text in ask(core, url)["warnings"] if "debuginfod" in text]
        asked = len(requests)
        ask(core, url)
        assert len(requests) == asked > 0


def test_one_server_fails_and_one_lacks_the_file(core, ask):
    with answering(status_line(503)) as (failing, _), answering(status_line(404)) as (lacking, _):
        warning(ask(core, f"{lacking} {failing}"), "HTTP 503")


def test_folder_that_lacks_the_file_is_no_failure(core, ask, tmp_path):
    assert not [text for text in ask(core, tmp_path.as_uri())["warnings"] if "debuginfod" in text]


def test_cache_serves_without_a_server(core, store, ask, tmp_path, monkeypatch):
    """The library comes first and is not in the cache, so its request is the one that fails."""
    cached = tmp_path / "cache" / build_id(store / "prog")
    cached.mkdir(parents=True)
    shutil.copy(store / "prog.debug", cached / "debuginfo")
    shutil.copy(store / "prog", cached / "executable")
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1")
    with listener() as server:
        url = url_of(server)
        assert "main" in functions(ask(core, url)["threads"][0])
    assert "main" in functions(ask(core, url)["threads"][0])


@pytest.fixture
def mute_library(tmp_path, monkeypatch):
    build(CORPUS / "library" / "mute_debuginfod.c", tmp_path, "-shared", "-fPIC",
          name="libdebuginfod.so.1")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1")
    monkeypatch.setenv("DEBUGINFOD_URLS", tmp_path.as_uri())


def test_library_that_never_calls_back(core, mute_library):
    warning(trace(core), "stalled")


def test_repeated_analysis_waits_only_once(core, mute_library, tmp_path):
    result = run(COREWALK, "shrink", core, "-o", tmp_path / "small.dmp")
    assert result.stderr.count("asked the mute server") == 1
