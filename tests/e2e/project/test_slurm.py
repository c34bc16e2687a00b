"""The Slurm scripts, on a private one-node cluster on loopback."""
import getpass
import json
import os
import shutil
import socket
import subprocess
import time

import pytest

from support import bugs
from support.harness import COREWALK, ROOT, corewalk, run

pytestmark = pytest.mark.full
SUBMIT = ROOT / "data" / "slurm" / "triage-submit"

CONFIGURATION = """\
ClusterName=corewalk
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=node Default=YES
"""


def wait_until(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.25)


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as one:
        with socket.create_server(("127.0.0.1", 0)) as two:
            return one.getsockname()[1], two.getsockname()[1]


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"] + ":/usr/sbin")
    if not all(map(shutil.which, ["munged", "slurmctld", "slurmd", "sbatch"])):
        pytest.skip("needs munge, slurmctld, slurmd and slurm-client")
    folder = tmp_path / "cluster"
    folder.mkdir()
    (folder / "slurm.conf").write_text(CONFIGURATION.format(
        folder=folder, ports=free_ports(), user=getpass.getuser(),
        host=socket.gethostname().split(".")[0]))
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(64))
    monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))

    daemons = []
    try:
        # munged wants its socket in a folder that all can reach; this one is only for us.
        daemons.append(subprocess.Popen(
            ["munged", "--foreground", "--force", f"--socket={folder}/munge.socket",
             *(f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed"))]))
        wait_until((folder / "munge.socket").exists, "munged")
        daemons.append(subprocess.Popen(["slurmctld", "-D"]))
        daemons.append(subprocess.Popen(["slurmd", "-D", "-N", "node"]))
        wait_until(lambda: run("sinfo", "-h", "-o%t", status=None).stdout == "idle\n", "the node")
        yield
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait(timeout=60)


def submit(*arguments):
    """Returns the merge job's exit status."""
    job = run(SUBMIT, *arguments).stdout.strip()
    wait_until(lambda: not run("squeue", "-h").stdout, "the jobs")
    return int(run("scontrol", "show", "job", job).stdout.split(" ExitCode=")[1].split(":")[0])


def test_a_failed_task_is_run_again(cluster, tmp_path, monkeypatch):
    cores = [crash.core for crash in bugs.plain_crashes()]
    out = tmp_path / "out dir"
    flaky = tmp_path / "flaky"
    flaky.write_text(f"""#!/bin/sh
        echo "${{SLURM_ARRAY_TASK_ID:-}}" >>{tmp_path}/tasks
        [ "${{SLURM_ARRAY_TASK_ID:-}}" = 2 ] && mkdir {tmp_path}/failed && kill -KILL $$
        exec {COREWALK} "$@"
    """)
    flaky.chmod(0o755)
    monkeypatch.setenv("COREWALK", str(flaky))

    assert submit(3, out, *cores) == 2
    assert "shard 2/3 is missing" in (out / "merge.log").read_text()
    assert not (out / "triage.json").exists()

    assert submit(3, out, *cores) == 0
    assert sorted((tmp_path / "tasks").read_text().split()) == ["1", "2", "2", "3"]
    assert (out / "triage.json").read_text() == corewalk("triage", "--json", *cores).stdout
    assert "24 crashes in 12 buckets" in (out / "triage.html").read_text()

    (tmp_path / "known").write_text(json.dumps(bugs.triage(cores[0])))
    assert submit("-b", tmp_path / "known", 3, out, *cores) == 1
    assert "another command" in run(SUBMIT, 4, out, *cores, status=2).stderr
