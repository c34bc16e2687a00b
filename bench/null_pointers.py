#!/usr/bin/python3
"""Measures how many null pointers are named rightly. Fails below 90%, or if one name is wrong."""
import itertools
import json
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, Iterator, NamedTuple, Optional, Sequence, Union

from support import bug_corpus, null_pointers, planted_faults
from support.bug_corpus import ROOT
from support.null_pointers import COMPILERS, NOTHING, SOURCES

TARGET = 0.9
BUILDS = list(itertools.product(COMPILERS, ("-O0", "-O2")))


class Crash(NamedTuple):
    program: str
    build: str
    case: str
    right: Sequence[str]
    name: str

    @property
    def verdict(self) -> str:
        if self.name == NOTHING:
            return "unnamed"
        return "right" if self.name in self.right else "wrong"


def report_on(corewalk: Path, folder: Path, command: Sequence[Union[str, Path]],
              environment: Optional[dict[str, str]] = None) -> Any:
    """None if the command does not crash."""
    if subprocess.run([ROOT / "scripts" / "dump-core", *command], cwd=folder, env=environment,
                      capture_output=True).returncode:
        return None
    return json.loads(subprocess.check_output([corewalk, "trace", "--json", folder / "core"],
                                              env=bug_corpus.environment(folder / "cache")))


def name_in(report: Any) -> str:
    return str(report["crash"].get("pointer", {}).get("expression", NOTHING))


def written_crashes(corewalk: Path, folder: Path) -> Iterator[Crash]:
    for (language, source), (compiler, level) in itertools.product(SOURCES.items(), BUILDS):
        program = folder / f"null-{language}-{compiler}{level}"
        subprocess.run([COMPILERS[compiler][language], "-g", level, "-o", program, source],
                       check=True)
        for case, right in null_pointers.cases(source).items():
            yield Crash(source.name, f"{compiler} {level}", case, right,
                        name_in(report_on(corewalk, folder, [program, case])))


def is_at(fault: planted_faults.Fault, program: Path, report: Any) -> bool:
    """By addr2line. A crash on another line has the same pointer, but under another name."""
    frame = report["threads"][0]["frames"][0]
    if frame.get("module") != program.name:
        return False
    place = subprocess.check_output(["addr2line", "-e", program, frame["offset"]], text=True)
    return place.split()[0].endswith(f"/{fault.file.name}:{fault.line}")


def planted_crashes(corewalk: Path, folder: Path, count: int, seed: int) -> Iterator[Crash]:
    if not (folder / "apt").exists():
        planted_faults.fetch(folder)
    for program in planted_faults.PROGRAMS:
        faults = planted_faults.choose_faults(program, folder, count, seed)
        tree = folder / program.package
        for compiler, level in BUILDS:
            built = tree / f"{compiler}{level}-{count}-{seed}"
            if not built.exists() and (errors := planted_faults.compile_program(
                    program, tree, compiler, level, "-o", built.name)):
                sys.exit(errors)
            for fault in faults:
                report = report_on(corewalk, tree, [built, *program.arguments],
                                   planted_faults.environment(fault))
                if report and is_at(fault, built, report):
                    yield Crash(program.package, f"{compiler} {level}",
                                f"{fault.file.name}:{fault.line} (PLANTED={fault.number})",
                                [fault.pointer, f"this->{fault.pointer}"], name_in(report))


def print_table(crashes: Sequence[Crash]) -> Counter[str]:
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    for label in ("program", "build"):
        for crash in crashes:
            rows[getattr(crash, label)][crash.verdict] += 1
    rows["all"] = Counter(crash.verdict for crash in crashes)
    print("| | Crashes | Right | Unnamed | Wrong |\n|---|---|---|---|---|")
    for label, row in rows.items():
        print(f"| {label} | {row.total()} | {row['right']} | {row['unnamed']} | {row['wrong']} |")
    return rows["all"]


def main() -> int:
    parser = bug_corpus.parser(__doc__)
    parser.set_defaults(folder=ROOT / "build" / "null-pointers")
    parser.add_argument("--faults", type=int, default=14, help="to plant in each real program")
    parser.add_argument("--seed", type=int, default=1, help="chooses the faults")
    options = parser.parse_args()
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)

    crashes = [*written_crashes(options.corewalk, folder),
               *planted_crashes(options.corewalk, folder, options.faults, options.seed)]
    for crash in crashes:
        if crash.name not in crash.right:
            print(f"{crash.verdict}: {crash.program}, {crash.build}, {crash.case}: {crash.name}, "
                  f"for {crash.right[0]}", file=sys.stderr)
    total = print_table(crashes)
    return int(total["wrong"] > 0 or total["right"] < TARGET * len(crashes))


if __name__ == "__main__":
    sys.exit(main())
