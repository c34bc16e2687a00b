"""Crashes inside other people's programs, after writing each thread's traceback to truth.json."""
import ctypes
import json
import sys
import threading
import traceback


def record():
    stacks = {**sys._current_frames(), threading.get_ident(): sys._getframe(1)}
    truth = {
        thread.native_id: [[frame.name, frame.filename, frame.lineno]
                           for frame in reversed(traceback.extract_stack(stacks[thread.ident]))]
        for thread in threading.enumerate()}
    with open("truth.json", "w") as file:
        json.dump(truth, file)


def crash(*_):
    return record() or ctypes.CDLL(None).strlen(None)


def test_numpy():
    import numpy
    numpy.apply_along_axis(numpy.vectorize(crash, otypes=[int]), 0, numpy.ones((2, 2)))


def serve():
    import asyncio

    async def handle(reader, _writer):
        crash(await reader.readline())

    async def main():
        server = await asyncio.start_unix_server(handle, "socket")
        _, writer = await asyncio.open_unix_connection("socket")
        writer.write(b"hello\n")
        await server.serve_forever()

    asyncio.run(main())


if __name__ == "__main__":
    serve()
