#!/usr/bin/python3
"""Times triage against a parallel loop of eu-stack on the same cores. Fails below 10 times."""
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Sequence

import bug_corpus
from bug_corpus import Crash

TARGET = 10


def time_triage(corewalk: Path, crashes: Sequence[Crash], jobs: int, cache: Path) -> float:
    start = time.perf_counter()
    output = subprocess.check_output(
        [corewalk, "triage", "--json", f"--jobs={jobs}", *(crash.core for crash in crashes)],
        env=bug_corpus.environment(cache))
    seconds = time.perf_counter() - start
    if len(bug_corpus.bucket_of(json.loads(output))) != len(crashes):
        sys.exit("triage left dumps out")
    return seconds


def time_eu_stack(crashes: Sequence[Crash], jobs: int, cache: Path) -> float:
    words = "".join(f"--core={crash.core}\0--executable={crash.program}\0" for crash in crashes)
    start = time.perf_counter()
    output = subprocess.run(["xargs", "-0", "-n2", f"-P{jobs}", "eu-stack", "-i", "-s"],
                            input=words.encode(), capture_output=True,
                            env=bug_corpus.environment(cache)).stdout
    seconds = time.perf_counter() - start
    if output.count(b" - core\n") != len(crashes):
        sys.exit("eu-stack left dumps out")
    return seconds


def main() -> int:
    flags = bug_corpus.parser(__doc__)
    flags.add_argument("--runs", type=int, default=3)
    flags.add_argument("--rounds", type=int, default=2, choices=range(1, 9),
                       help="cores of each bug in each build")
    options = flags.parse_args()
    crashes = bug_corpus.make_crashes(options.folder, bug_corpus.SIX_BUILDS, rounds=options.rounds)
    jobs = len(os.sched_getaffinity(0))

    times: dict[str, list[float]] = {"peer": [], "cold": [], "warm": []}
    for _ in range(options.runs):
        with tempfile.TemporaryDirectory() as cache:
            times["peer"].append(time_eu_stack(crashes, jobs, Path(cache)))
            times["cold"].append(time_triage(options.corewalk, crashes, jobs, Path(cache)))
            times["warm"].append(time_triage(options.corewalk, crashes, jobs, Path(cache)))
    peer, cold, warm = (statistics.median(seconds) for seconds in times.values())

    print(f"{len(crashes)} cores; {bug_corpus.machine()}; median of {options.runs} runs\n")
    print("| Command | Seconds | Times as fast |\n|---|--:|--:|")
    print(f"| `xargs -P{jobs} eu-stack -i -s` | {peer:.2f} | 1 |")
    print(f"| `corewalk triage`, empty cache | {cold:.2f} | {peer / cold:.1f} |")
    print(f"| `corewalk triage`, again | {warm:.2f} | {peer / warm:.1f} |")
    return 0 if peer / cold >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
