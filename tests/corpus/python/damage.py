"""usage: damage.py code|loop|threads    Spoils a structure of CPython 3.11, and crashes."""
import ctypes
import sys


def word(address):
    return ctypes.c_uint64.from_address(address)


def victim():
    frame = word(id(sys._getframe()) + 24).value
    state = word(ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, "_PyRuntime")) + 40).value
    address, value = {"code": (id(main.__code__) + 8, id(int)), "loop": (frame + 48, frame),
                      "threads": (state + 16, 0x1230)}[sys.argv[1]]
    strlen = ctypes.CDLL(None).strlen
    word(address).value = value
    strlen(None)


def main():
    victim()


main()
