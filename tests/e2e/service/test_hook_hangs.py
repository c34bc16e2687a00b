"""A core that a watchdog caused, in the hook's store."""
import os
import signal

from support import hook
from support.hang import SOURCES, settled
from support.harness import KEEP_FRAMES, build

specimens, store = hook.specimens, hook.store


def test_a_watchdogs_kill_says_so_and_one_deadlock_is_one_bucket(store):
    program = build(SOURCES / "waits.c", store.folder, *KEEP_FRAMES, "-pthread")
    watched = {"WATCHDOG_USEC": "30000000", "MANAGERPID": str(os.getpid())}
    environments = [watched, watched | {"MANAGERPID": "1"}, {"MANAGERPID": str(os.getpid())}]
    for index, environment in enumerate(environments):
        with settled(store.folder, program, "pair", env=environment) as process:
            core = process.dump_core(tid=sorted(process.waits)[index])
        crash = store.pipe(core=core.read_bytes(), signal=int(signal.SIGABRT))
        process.check(store.show(crash), "deadlock")
        assert ("WatchdogSec=30s" in store.run("show", crash).stdout) == (environment is watched)
    assert [bucket["count"] for bucket in store.buckets()] == [3]
    assert "2 threads wait for each other" in store.run("list").stdout
