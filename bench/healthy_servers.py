#!/usr/bin/python3
"""Takes snapshots of busy, healthy servers, and fails if any is said to hang."""
import argparse
import collections
import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable

HERE = Path(__file__).resolve().parent
Command = list[str | Path]
# The server, a command that succeeds once it is ready, and its load.
Plan = tuple[Command, Command, Command]


def free_port() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def postgres(folder: Path) -> Plan:
    tools = max(Path("/usr/lib/postgresql").glob("*/bin"))
    user: Command = []
    if os.geteuid() == 0:
        user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        folder.chmod(0o777)
    subprocess.run([*user, tools / "initdb", "--no-sync", "-U", "bench", folder / "data"],
                   check=True, capture_output=True, cwd=folder)
    client: Command = [tools / "pgbench", "-h", folder, "-U", "bench", "postgres"]
    return ([*user, tools / "postgres", "-D", folder / "data", "-k", folder, "-h", "", "-F"],
            [*client, "-i"], [*client, "-c", "4", "-T", "3600"])


def redis(folder: Path) -> Plan:
    path = folder / "socket"
    return (["redis-server", "--port", "0", "--unixsocket", path, "--io-threads", "2"],
            ["redis-cli", "-s", path, "ping"], ["redis-benchmark", "-s", path, "-l", "-q"])


def nginx(folder: Path) -> Plan:
    port = free_port()
    folder.chmod(0o755)
    (folder / "page").write_bytes(bytes(100000))
    paths = " ".join(f"{name}_temp_path {folder};"
                     for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "conf").write_text(
        f"daemon off; pid {folder}/pid; worker_processes 2; events {{}} http {{ {paths} "
        f"access_log off; aio threads; server {{ listen 127.0.0.1:{port}; root {folder}; }} }}")
    fetch: Command = ["curl", "--noproxy", "*", "-sf"]
    return (["nginx", "-e", "stderr", "-c", folder / "conf"],
            [*fetch, f"http://127.0.0.1:{port}/page"],
            [*fetch, "-Z", f"http://127.0.0.1:{port}/page?[1-100000000]"])


def jvm(folder: Path) -> Plan:
    return (["java", HERE / "workloads" / "Busy.java", folder / "ready"],
            ["test", "-e", folder / "ready"], ["true"])


def contention(folder: Path) -> Plan:
    subprocess.run(["cc", "-O2", "-pthread", "-o", folder / "contended",
                    HERE / "workloads" / "contended.c"], check=True)
    return [folder / "contended"], ["true"], ["true"]


SERVERS: dict[str, tuple[str, Callable[[Path], Plan]]] = {
    "PostgreSQL": ("pgbench", postgres), "Redis": ("redis-server", redis),
    "nginx": ("nginx", nginx), "JVM": ("java", jvm), "contention": ("cc", contention),
}


def start(stack: contextlib.ExitStack, command: Command, folder: Path) -> int:
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL,
                               stderr=subprocess.DEVNULL)
    stack.callback(process.wait)
    stack.callback(process.send_signal, signal.SIGTERM)
    return process.pid


def family(pid: int) -> list[int]:
    return [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


def observe(corewalk: Path, plan: Callable[[Path], Plan], count: int) -> collections.Counter[str]:
    seen: collections.Counter[str] = collections.Counter()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server, ready, load = plan(folder)
        pid = start(stack, server, folder)
        deadline = time.monotonic() + 120
        while subprocess.run(ready, capture_output=True).returncode:
            if time.monotonic() > deadline:
                sys.exit(f"{server[0]} did not start")
            time.sleep(0.2)
        start(stack, load, folder)
        while seen["snapshots"] < count:
            pids = family(pid)
            result = subprocess.run(
                [corewalk, "trace", "--json", "--pid", str(pids[-1 - seen["tries"] % len(pids)])],
                capture_output=True)
            seen["tries"] += 1
            if result.returncode and seen["tries"] > 2 * count:
                sys.exit(result.stderr.decode())
            if not result.returncode:
                report = json.loads(result.stdout)
                waits = [thread["waits"] for thread in report["threads"] if "waits" in thread]
                seen.update(snapshots=1, waits=len(waits), verdicts=int("hang" in report),
                            held=sum("holder" in wait for wait in waits))
    return seen


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corewalk", type=Path, default=HERE.parent / "build/src/corewalk")
    parser.add_argument("--snapshots", type=int, default=50, help="of each server")
    parser.add_argument("servers", nargs="*", default=list(SERVERS), help=", ".join(SERVERS))
    options = parser.parse_args()
    verdicts = 0

    print("| Server | Snapshots | Waits | With a holder | Verdicts |\n|---|--:|--:|--:|--:|")
    for name in options.servers:
        program, plan = SERVERS[name]
        if not shutil.which(program):
            print(f"| {name} | {program} is not installed | | | |")
            continue
        seen = observe(options.corewalk.resolve(), plan, options.snapshots)
        verdicts += seen["verdicts"]
        print(f"| {name} | {seen['snapshots']} | {seen['waits']} | {seen['held']} "
              f"| {seen['verdicts']} |", flush=True)
    return 1 if verdicts else 0


if __name__ == "__main__":
    sys.exit(main())
