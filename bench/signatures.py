#!/usr/bin/python3
"""Measures how well buckets match bugs, as a pairwise F-measure. Fails below 0.98."""
import json
import subprocess
import sys
from collections import defaultdict
from typing import Any, Sequence

from support import bug_corpus
from support.bug_corpus import Crash

TARGET = 0.98


def print_row(label: str, crashes: Sequence[Crash], report: dict[str, Any]) -> float:
    score = bug_corpus.score(crashes, report)
    signatures = bug_corpus.bucket_of(report)
    buckets = {signatures.get(str(crash.core)) for crash in crashes}
    print(f"| {label} | {len({crash.bug for crash in crashes})} | {len(crashes)} | {len(buckets)} "
          f"| {score.precision:.3f} | {score.recall:.3f} | {score.f_measure:.3f} |")
    return score.f_measure


def print_mistakes(crashes: Sequence[Crash], report: dict[str, Any], everything: bool) -> None:
    signatures = bug_corpus.bucket_of(report)
    builds: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    bugs: dict[str, set[str]] = defaultdict(set)
    for crash in crashes:
        signature = signatures.get(str(crash.core), "(no report)")
        builds[crash.bug][signature].append(crash.core.stem.partition(".")[2])
        bugs[signature].add(crash.bug)
    for bug, found in builds.items():
        if len(found) > 1 or everything:
            print(f"\n{bug}:")
            for signature, names in found.items():
                print(f"  {signature}  [{', '.join(names)}]")
    for signature, merged in bugs.items():
        if len(merged) > 1:
            print(f"\nmerged in '{signature}': {', '.join(sorted(merged))}")


def main() -> int:
    flags = bug_corpus.parser(__doc__)
    flags.add_argument("--verbose", action="store_true", help="list every bug and every build")
    options = flags.parse_args()
    builds = {**bug_corpus.SIX_BUILDS, **bug_corpus.OTHER_BUILDS}
    crashes = bug_corpus.make_crashes(options.folder, builds)
    report = json.loads(subprocess.check_output(
        [options.corewalk, "triage", "--json", *(crash.core for crash in crashes)],
        env=bug_corpus.environment(options.folder.resolve() / "cache")))

    six = [crash for crash in crashes if crash.build in bug_corpus.SIX_BUILDS]
    print("| Builds | Bugs | Dumps | Buckets | Precision | Recall | F |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    f_measure = print_row("The six", six, report)
    for name in bug_corpus.OTHER_BUILDS:
        others = [crash for crash in crashes if crash.build == name]
        print_row(f"The six and {name}", six + others, report)
    print_mistakes(crashes if options.verbose else six, report, options.verbose)
    return 0 if f_measure >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
