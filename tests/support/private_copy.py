"""Private copies of a program and its libraries, which no debug file matches."""
import os
import re
import shutil
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

TABLES = (".eh_frame", ".eh_frame_hdr", ".gcc_except_table", ".debug_frame")
LOADER = "ld.so"
SHT_NOBITS = 8


@dataclass
class Section:
    name: str
    name_offset: int
    offset: int
    size: int


def sections(image: bytes) -> dict[str, Section]:
    """The sections with contents of a little-endian ELF file."""
    wide = image[4] == 2
    table = struct.unpack_from("<Q" if wide else "<I", image, 40 if wide else 32)[0]
    each, count, names = struct.unpack_from("<3H", image, 58 if wide else 46)
    headers = [struct.unpack_from("<IIQQQQ" if wide else "<6I", image, table + i * each)
               for i in range(count)]
    found = {}
    for name_index, kind, _, _, offset, size in headers:
        start = headers[names][4] + name_index
        name = image[start:image.index(b"\0", start)].decode()
        if kind != SHT_NOBITS:
            found[name] = Section(name, start, offset, size)
    return found


def erase_sections(path: Path, names: tuple[str, ...]) -> None:
    """Zeroes and renames sections in place, so that no address changes."""
    found = sections(path.read_bytes())
    with path.open("r+b") as file:
        for section in (found[name] for name in names if name in found):
            os.pwrite(file.fileno(), bytes(section.size), section.offset)
            os.pwrite(file.fileno(), b"X", section.name_offset + len(section.name) - 1)


def disguise(path: Path) -> None:
    """Gives the file another build id and no debug link, and makes it use the private loader."""
    image = path.read_bytes()
    found = sections(image)
    with path.open("r+b") as file:
        if note := found.get(".note.gnu.build-id"):
            os.pwrite(file.fileno(), bytes([image[note.offset + 16] ^ 0xff]), note.offset + 16)
        if loader := found.get(".interp"):
            os.pwrite(file.fileno(), f"./{LOADER}".encode().ljust(loader.size, b"\0"),
                      loader.offset)
    erase_sections(path, (".gnu_debuglink", ".gnu_debugaltlink", ".symtab", ".debug_info"))


def libraries(program: Path, root: Path) -> dict[str, Path]:
    """What the program loads at its start, by the name that it asks for."""
    loaders = [*root.glob("lib/x86_64-linux-gnu/ld-linux-x86-64.so.2"),
               *root.glob("lib/i386-linux-gnu/ld-linux.so.2")]
    triplet = loaders[0].parent.name
    listing = subprocess.run(
        [loaders[0], "--library-path", f"{root}/lib/{triplet}:{root}/usr/lib/{triplet}",
         "--list", program], check=True, capture_output=True, text=True).stdout
    pairs = re.findall(r"^\t([^/\s]+) => (/\S+)", listing, re.M)
    found = {name: Path(path) for name, path in pairs}
    return {**found, LOADER: loaders[0]}


def copy_program(program: Path, root: Path, folder: Path) -> list[Path]:
    """Copies into `folder`, where the program then runs with LD_LIBRARY_PATH set to it."""
    copies = []
    for name, source in {program.name: program, **libraries(program.resolve(), root)}.items():
        copies.append(Path(shutil.copy(source, folder / name)))
        copies[-1].chmod(0o755)
        disguise(copies[-1])
    return copies
