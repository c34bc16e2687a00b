"""usage: deadlock.py LIBRARY    Two threads take the GIL and a mutex in opposite orders."""
import ctypes
import os
import sys
import threading

reader, writer = os.pipe()


def refresh():
    callback = ctypes.CFUNCTYPE(ctypes.c_int)(int)
    ctypes.CDLL(sys.argv[1]).lock_and_call(callback, os.getpid(), writer)


def query():
    os.read(reader, 1)
    ctypes.PyDLL(sys.argv[1]).lock_table()


threading.Thread(target=refresh).start()
query()
