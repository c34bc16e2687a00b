"""usage: bugs.py FUNCTION    Unrelated bugs, most of which end in the same C function."""
import ctypes
import faulthandler
import gc
import os
import sys
import threading


def load_user():
    return [ctypes.string_at(address) for address in [8]]


def load_order():
    return ctypes.string_at(8)


def handled():
    faulthandler.enable()
    load_order()


def forked():
    if pid := os.fork():
        os.waitpid(pid, 0)
    else:
        load_order()


class Cycle:
    def __del__(self):
        load_order()


def collect():
    cycle = Cycle()
    cycle.self = cycle
    del cycle
    gc.collect()


def overflow():
    sys.setrecursionlimit(1 << 30)
    list(map(lambda _: overflow(), [1]))


class Worker(threading.Thread):
    def run(self):
        threading.Event().wait()


def named():
    plain, with_dict, crowded = (Worker(name=name, daemon=True) for name in ["größe", "old", "a"])
    vars(with_dict)
    with_dict.name = "a name that the kernel would cut"
    for number in range(50):
        setattr(crowded, f"field{number}", number)
    crowded.name = "crowded"
    for worker in plain, with_dict, crowded:
        worker.start()
    last = threading.Thread(target=load_order, name="pool-1")
    last.start()
    last.join()


def large():
    """Its innermost functions are made between two masses of data."""
    def load():
        return [(f"row{number}", number) for number in range(1200000)]

    rows, scope = [load()], {"load_order": load_order}
    exec(compile("def load_late():\n    load_order()", "late.py", "exec"), scope)
    rows.append(load())
    scope["load_late"]()


def free_none():
    while True:
        ctypes.pythonapi.Py_DecRef(ctypes.py_object(None))


def main():
    globals()[sys.argv[1]]()


main()
