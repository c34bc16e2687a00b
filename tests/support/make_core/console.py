"""Rebuilds the cores that init.c sends over the guest's console."""
import base64
import contextlib
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from .host import tell


def receive_core(lines: Iterator[bytes], log: BinaryIO, core: BinaryIO) -> bool:
    """Whether the core arrived intact. It is empty if the program left none."""
    checksum = zlib.adler32(b"")
    for line in lines:
        if block := re.fullmatch(rb"@D ([0-9a-f]+) (\S+)\s*", line):
            with contextlib.suppress(ValueError):  # the checksum reports it
                data = base64.b64decode(block[2])
                core.seek(int(block[1], 16))
                core.write(data)
                checksum = zlib.adler32(data, checksum)
        elif end := re.fullmatch(rb"@E ([0-9a-f]+) ([0-9a-f]+)\s*", line):
            core.truncate(int(end[1], 16))
            return int(end[2], 16) == checksum
        else:
            log.write(line)
    return False


def receive(lines: Iterator[bytes], log: BinaryIO, folder: Path, names: list[str]) -> None:
    """Writes NAME.core for each core that arrives intact, and all other lines to the log."""
    for line in lines:
        log.write(line)
        if line.strip() == b"@DONE" or b"Kernel panic" in line:
            return
        begin = re.fullmatch(rb"@B (\d+) ([^\r\n]+)\s*", line)
        if not begin or os.fsdecode(begin[2]) not in names:
            continue
        name = os.fsdecode(begin[2])
        part = folder / f"{name}.part"
        with open(part, "wb") as core:
            intact = receive_core(lines, log, core)
        if not intact:
            tell(f"{name}: core damaged in transit")
        elif not part.stat().st_size:
            tell(f"{name}: no core (exit status {os.waitstatus_to_exitcode(int(begin[1]))})")
        else:
            part.rename(folder / f"{name}.core")
        part.unlink(missing_ok=True)
