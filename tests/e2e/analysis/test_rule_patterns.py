"""A pattern in a rule file matches what it spells, or is an error that says why it cannot."""
import json

import pytest

from support.harness import corewalk


def sign(folder, rule, function="store_row", status=0):
    """Signs a report whose frames are `function` and its caller."""
    frames = [{"pc": hex(0x1000 + i), "function": name, "method": "cfi", "inlined": False}
              for i, name in enumerate([function, "caller"])]
    report = {"schema": "corewalk.report/1", "crash": {"signal": 11, "signal_name": "SIGSEGV"},
              "threads": [{"tid": 1, "crashed": True, "stop": "outermost", "frames": frames}]}
    (folder / "rules").write_text(f"# first\n{rule}\n", encoding="utf-8", errors="surrogateescape")
    return corewalk("symbolize", "--json", "--rules", folder / "rules", input=json.dumps(report),
                    status=status)


@pytest.mark.parametrize("rule, cause", [
    ("function store_row\u00a0", "no-break space"),
    ("function \u200bstore_row", "U+200B"),
    ('function "store_row"', "quotation marks"),
    ("function \u201cstore_row\u201d", "quotation marks"),
    ("function store_row,flush", "commas"),
    ("function store_*,flush_*", "commas"),
    ("function store_row, flush", "commas"),
    ("bare store_row;", "semicolons"),
    ("function store_row()", "parentheses"),
    ("function Table::put(int, char)", "parentheses"),
    ("function ^store_row", "regular expressions"),
    ("function store_row|flush", "regular expressions"),
    ("function store_row#hot", "comment"),
    ("function app+0x1234", "module"),
    ("function gr\udcf6sse", "UTF-8"),
    ("word Store", "lower case"),
    ("word store_row", "letters"),
    ("module /usr/lib/libz.so.1", "no folder"),
    ("module liba.so,libb.so", "commas"),
    ("file */third_party/", "folder"),
])
def test_a_pattern_that_can_never_match(rule, cause, tmp_path):
    message = sign(tmp_path, "skip " + rule, status=2).stderr
    assert "rules:2: " in message and "can never match" in message and cause in message


@pytest.mark.parametrize("pattern, function, other", [
    ("Row::operator()", "Row::operator()", "Row::operator[]"),
    ("*::operator[]", "Row::operator[]", "Row::operator()"),
    ("Row::operator,", "Row::operator,", "Row::operator<"),
    ("Row::operator|| Row::operator^=", "Row::operator^=", "Row::operator|"),
    ("Row::operator< Row::operator>", "Row::operator>", "Row::operator<<"),
    ("Map::put", "Map<int, char>::put", "Set<int>::put"),
    ("Map<int,?char>::put", "Map<int, char>::put", "Map<int, long>::put"),
    ("Map<int, char>::put", "Map<int, char>::put", "Map<int, long>::put"),
    ("Map<*,*>::put", "Map<int, char>::put", "Map<int>::put"),
    ("Map<Set<int> >::put", "Map<Set<int> >::put", "Map<int>::put"),
    ("(anonymous namespace)::load", "(anonymous namespace)::load", "load"),
    ("*(anonymous?namespace)*", "db::(anonymous namespace)::load", "db::load"),
    ("main.(*Table).Put", "main.(*Table).Put", "main.Table.Put"),
    ("<Row?as?*>::drop", "<Row as core::ops::Drop>::drop", "Row::drop"),
    ("gr\u00f6\u00dfe", "gr\u00f6\u00dfe", "grosse"),
    ("gr??e", "gr\u00f6\u00dfe", "gr\u00f6e"),
])
def test_a_pattern_that_can_match(pattern, function, other, tmp_path):
    def is_skipped(name):
        report = json.loads(sign(tmp_path, "skip function " + pattern, name).stdout)
        return report["signature"]["text"] == "memory-error in caller"

    assert is_skipped(function) and not is_skipped(other)
