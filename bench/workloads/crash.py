"""Eight threads stopped deep in different parts of the interpreter; the main one aborts."""
import functools
import json
import os
import queue
import re
import select
import threading
import time
from typing import Any, Callable


def nest(depth: int, leaf: Callable[[], Any]) -> Any:
    if depth == 0:
        return leaf()

    def go(*_: Any) -> Any:
        return nest(depth - 1, leaf)

    ways: list[Callable[[], Any]] = [
        lambda: sorted([1], key=go), lambda: list(map(go, [1])), lambda: re.sub("a", go, "a"),
        lambda: json.dumps(object(), default=go), lambda: functools.reduce(go, [1, 2]),
        lambda: next(go() for _ in [1])]
    return ways[depth % len(ways)]()


def main() -> None:
    lock = threading.Lock()
    lock.acquire()
    pipe, _ = os.pipe()
    leaves: list[Callable[[], Any]] = [
        lambda: time.sleep(99), lock.acquire, lambda: os.read(pipe, 1), queue.Queue().get,
        lambda: select.select([pipe], [], []), threading.Event().wait, queue.SimpleQueue().get]
    for number, leaf in enumerate(leaves):
        threading.Thread(target=nest, args=(3 + number, leaf), daemon=True).start()
    time.sleep(1)
    nest(12, os.abort)


main()
