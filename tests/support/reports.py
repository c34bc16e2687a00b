"""Saved reports, made by construction."""
import itertools

PCS = itertools.count(0x1000, 0x10)


def frame(function, **more):
    """One of the program's own."""
    pc = hex(next(PCS))
    return {"pc": pc, "method": "cfi", "module": "app", "offset": pc, "function": function,
            "file": "/app/store.c", "line": 7, "own": True, **more}


def runtime(*functions):
    return [frame(name, module="libc.so.6", file="libc.c", own=False) for name in functions]


def thread(tid, *frames, **more):
    return {"tid": tid, "crashed": tid == 1, "frames": list(frames), "stop": "outermost", **more}


def report(*threads, **more):
    """Thread 1 has aborted."""
    return {"schema": "corewalk.report/1", "process": {"name": "app", "exe": "/app/app"},
            "crash": {"tid": 1, "signal": 6, "signal_name": "SIGABRT", "kind": "abort",
                      "summary": "the program aborted"},
            "threads": list(threads), **more}
