"""usage: bugs.py FUNCTION    Unrelated bugs, most of which end in the same C function."""
import ctypes
import faulthandler
import gc
import os
import sys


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


def main():
    globals()[sys.argv[1]]()


main()
