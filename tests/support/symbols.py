"""Programs whose addresses have known names and lines, for the tests of symbols and the index."""
import json
import re
import shutil

import pytest

from support.harness import CORPUS, corewalk, run

SOURCES = CORPUS / "symbols"
LIBC = "/lib/x86_64-linux-gnu/libc.so.6"


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def compile_in(folder, command, *sources, name="prog"):
    """`command` is a compiler with its flags."""
    need(command.split()[0])
    run(*command.split(), "-o", name, *(SOURCES / source for source in sources), cwd=folder)
    return folder / name


def line_of(source, mark):
    lines = (SOURCES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* at {mark} */" in line)


def address_of(program, symbol):
    table = run("readelf", "-sW", program).stdout
    return int(re.search(rf": ([0-9a-f]+) .* {re.escape(symbol)}$", table, re.M)[1], 16)


def symbolize(program, addresses, *flags, **options):
    """The whole JSON answer."""
    listed = "".join(f"{address:#x}\n" for address in addresses)
    return json.loads(corewalk("symbolize", "--json", "--exe", program, *flags, input=listed,
                               **options).stdout)


def places(program, address, *flags):
    frames = symbolize(program, [address], *flags)["addresses"][0]["frames"]
    assert [frame["inlined"] for frame in frames] == [frame is not frames[-1] for frame in frames]
    return [(frame.get("function"), frame.get("file"), frame.get("line")) for frame in frames]


def expected(source, *marks):
    """Each mark is a function's name, or that name and the mark of its line."""
    pairs = [(mark, mark) if isinstance(mark, str) else mark for mark in marks]
    return [(name, str(SOURCES / source), line_of(source, mark)) for name, mark in pairs]


def section_range(program, name):
    """Where a section lies in the file."""
    row = re.search(rf"\] {re.escape(name)} +\w+ +\w+ (\w+) (\w+)",
                    run("readelf", "-SW", program).stdout)
    return range(int(row[1], 16), int(row[1], 16) + int(row[2], 16))


CHAIN = expected("chain.c", "innermost", "middle", "outer")
