"""A stripped program whose debug file is kept elsewhere, for the tests of saved reports."""
import shutil
from types import SimpleNamespace

from support.harness import CORPUS, build, crash, run

SOURCE = CORPUS / "saved" / "ledger.c"


def stripped_crash(folder, *arguments, flags=()):
    debug, work = folder / "debug", folder / "work"
    debug.mkdir()
    work.mkdir()
    whole = build(SOURCE, folder, "-O2", "-g", *flags, name="whole")
    run("objcopy", "--only-keep-debug", whole, debug / "ledger.debug")
    program = shutil.copy(whole, work / "ledger")
    run("strip", program)
    return SimpleNamespace(whole=whole, program=program, debug=debug,
                           core=crash(work, program, *arguments))


def line_of(text):
    """The number of the source line that starts with `text`."""
    lines = SOURCE.read_text().splitlines()
    return next(i for i, line in enumerate(lines, 1) if line.strip().startswith(text))


def own_frames(report):
    return [(frame.get("function"), frame.get("line"), frame["inlined"])
            for frame in report["threads"][0]["frames"]
            if frame.get("file", "").endswith(SOURCE.name)]


FAULT = [("store_cell", line_of("*nowhere"), True),
         ("store_row", line_of("store_cell("), False)]
TAIL_CALL = [("forward_row", line_of("store_row("), False)]
LAST_PAGE = [("walk_pages", line_of("forward_row("), False)]
CYCLE = [("next_page", line_of("walk_pages(depth - 1)"), True),
         ("walk_pages", line_of("next_page("), False)]
MAIN = [("main", line_of("walk_pages(20)"), False)]
TRUE_FRAMES = FAULT + TAIL_CALL + LAST_PAGE + CYCLE + MAIN
