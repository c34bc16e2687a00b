"""Cores of the bug corpus, made once for all the tests of signatures and triage."""
import functools
import json

from support import bug_corpus, shared
from support.harness import corewalk

# Each pair dies in the same place: in strlen under one helper, in abort, in free, in an assertion.
SLICE = ["helper_rename", "helper_import", "huge_image", "huge_sound", "double_free_session",
         "double_free_entry", "assert_width", "assert_height", "wild_read", "overflow_parser",
         "fault_in_recursion", "null_call"]


@functools.cache
def crashes(*builds):
    chosen = {name: bug_corpus.SIX_BUILDS[name] for name in builds}
    with shared.lock("bugs"):
        return bug_corpus.make_crashes(shared.root() / "bugs", chosen, sources=["c"], only=SLICE,
                                       rounds=2 if len(builds) == 1 else 1)


def plain_crashes():
    """Two cores of each bug, from one build."""
    return crashes("gcc-O0")


def triage(*arguments, **options):
    return json.loads(corewalk("triage", "--json", *arguments, **options).stdout)
