"""Random code addresses of an ELF file, the same on every run."""
import random
import re
import subprocess
from pathlib import Path


def random_addresses(path: Path, count: int) -> list[int]:
    """Evenly spread over .text, so mid-instruction addresses and padding are among them."""
    sections = subprocess.run(["readelf", "-SW", path], capture_output=True, text=True,
                              check=True).stdout
    text = re.search(r"\] \.text +\w+ +([0-9a-f]+) [0-9a-f]+ ([0-9a-f]+)", sections)
    if not text:
        raise SystemExit(f"{path} has no .text section")
    start, size = int(text[1], 16), int(text[2], 16)
    chooser = random.Random(1)
    return [start + chooser.randrange(size) for _ in range(count)]


def as_lines(addresses: list[int]) -> str:
    return "".join(f"{address:#x}\n" for address in addresses)
