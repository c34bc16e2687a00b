"""
usage: service.py LIBRARY [crash|gap|wait]
Stops a thread in each kind of call, and writes their tracebacks to truth.json.
"""
import ctypes
import json
import os
import sys
import threading
import time
import traceback

rows = ctypes.CDLL(sys.argv[1])
rows_with_gil = ctypes.PyDLL(sys.argv[1])
Callback = ctypes.CFUNCTYPE(ctypes.c_int)
MODE = sys.argv[2]
parked = []
forever = threading.Lock()
forever.acquire()
reader, writer = os.pipe()


def park():
    parked.append(1) or forever.acquire()


def generator():
    yield park()


def delegate():
    yield from generator()


async def awaited():
    park()


async def coroutine():
    await awaited()


def catcher():
    try:
        yield
    except KeyError:
        park()


def passes_on():
    yield from catcher()


def throw():
    suspended = passes_on()
    next(suspended)
    suspended.throw(KeyError())


class Row:
    @property
    def größe(self):
        return sorted([1],
                      key=lambda _: 解析())


def 解析():
    return 𐌰𐌱()


def 𐌰𐌱():
    return [park() for _ in "a"]


class Built:
    def __init__(self):
        park()


def recurse(depth):
    return recurse(depth - 1) if depth else park()


def recurse_in_c(depth):
    return list(map(recurse_in_c, [depth - 1])) if depth else park()


def idle():
    park()


def woken():
    parked.append(1) or os.read(reader, 1) and forever.acquire()


TARGETS = [
    lambda: list(delegate()), lambda: coroutine().send(None), throw, lambda: Row().größe,
    lambda: Built(), lambda: recurse(100), lambda: recurse_in_c(30), idle, idle, idle, woken]
threads = [threading.Thread(target=target, daemon=True) for target in TARGETS]


def record(stacks):
    stacks[threading.get_ident()] = sys._getframe(1)
    truth = {
        thread.native_id: [[frame.name, frame.filename, frame.lineno]
                           for frame in reversed(traceback.extract_stack(stacks[thread.ident]))]
        for thread in threading.enumerate()}
    with open("truth.json", "w") as file:
        json.dump(truth, file)
    sys.setswitchinterval(1000)
    if MODE == "wait":
        print("ready", flush=True)


def decode_row(number, *rest, label="größe 解析"):
    nothing, yes, ratio, whole = None, True, 0.25, 3.0
    big, raw, long = -2 ** 70, b"a\n", "x" * 5000
    pair, single, many = (1, "b"), ([],), list(range(1000))
    by_name, by_number, members = {"a": 1, "b": 2, "c": [3]}, {1: 2}, {7, 8}
    del by_name["b"]
    members.remove(8)
    row, cyclic, secret = Row(), [], "-".join(["local", "value", "0451"])
    cyclic.append(cyclic)
    shared = lambda: (number, nothing, yes, ratio, whole, big, raw, long)  # noqa: E731, F841
    used = pair, single, many, by_number, row, secret  # noqa: F841
    tid, stacks = threads[-1].native_id, sys._current_frames()
    action = forever.acquire if MODE == "wait" else rows_with_gil.wake_and_parse
    return record(stacks) or action(*([] if MODE == "wait" else [reader, writer, tid, None]))


def handle_request():
    return decode_row(42, "more")


def dispatch():
    call = rows.lose_caller if MODE == "gap" else rows.inner_callback
    return call(Callback(handle_request))


def main():
    for thread in threads:
        thread.start()
    while len(parked) < len(threads):
        time.sleep(0.001)
    rows.outer_callback(Callback(dispatch))


main()
