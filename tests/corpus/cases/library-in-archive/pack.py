"""usage: pack.py ZIP LIBRARY...  Stores each library uncompressed, at the start of a page."""
import struct
import sys
import zipfile
from pathlib import Path

PAGE = 4096
LOCAL_HEADER_SIZE = 30
ALIGNMENT_FIELD = 0xD935

with open(sys.argv[1], "wb") as file, zipfile.ZipFile(file, "w") as archive:
    for library in map(Path, sys.argv[2:]):
        member = zipfile.ZipInfo(f"lib/{library.name}")
        padding = -(file.tell() + LOCAL_HEADER_SIZE + len(member.filename) + 4) % PAGE
        member.extra = struct.pack("<HH", ALIGNMENT_FIELD, padding) + bytes(padding)
        archive.writestr(member, library.read_bytes())
