"""Waits on the other targets, in the cores that qemu-user writes of its guests."""
import os
import signal

import pytest

from support.dumps import need
from support.hang import SOURCES, settled
from support.harness import build, trace

pytestmark = pytest.mark.full
TARGETS = {
    "aarch64": "aarch64-linux-gnu", "arm": "arm-linux-gnueabihf", "i386": "i686-linux-gnu",
    "mips": "mips-linux-gnu", "mips64el": "mips64el-linux-gnuabi64", "ppc": "powerpc-linux-gnu",
    "ppc64le": "powerpc64le-linux-gnu", "s390x": "s390x-linux-gnu",
}


def forgo_emulators_core(pid):
    with open(f"/proc/{pid}/coredump_filter", "w") as file:
        file.write("0")


@pytest.mark.parametrize("target", TARGETS)
def test_deadlocks_in_a_stripped_static_program(target, tmp_path):
    compiler = f"{TARGETS[target]}-gcc"
    need(compiler, f"qemu-{target}")
    program = build(SOURCES / "waits.c", tmp_path, "-O2", "-s", "-static", "-DSTATIC", "-pthread",
                    compiler=compiler)
    for case in "pair", "recursive", "reader", "writer", "stream", "timed":
        command = [f"qemu-{target}", "-s", "262144", program, case, "with a bystander"]
        with settled(tmp_path, *command) as process:
            forgo_emulators_core(process.pid)
            os.kill(process.settle(), signal.SIGABRT)
            process.process.wait(60)
        core, = tmp_path.glob("qemu_*.core")
        report = trace("--exe", program, core)
        del report["threads"][0]
        process.check(report, None if case == "timed" else "deadlock")
        core.unlink()
