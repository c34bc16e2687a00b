"""The programs in corpus/pointers whose cases each crash through one null pointer."""
import re
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "corpus" / "pointers"
SOURCES = {"c": FOLDER / "null.c", "cc": FOLDER / "null.cc"}
COMPILERS = {"gcc": {"c": "gcc", "cc": "g++"}, "clang": {"c": "clang", "cc": "clang++"}}
NOTHING = "nothing"


def cases(source: Path) -> dict[str, list[str]]:
    """The right names for each case. NOTHING is among them if the source gives it no sure one."""
    found = re.findall(r"OPAQUE [^(\n]*?(\w+)\(.*\)\s*/\* (.*) \*/", source.read_text())
    return {name: names.split(" | ") for name, names in found}
