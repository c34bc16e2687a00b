"""Holds the values of --locals against gdb's, and against corpus/locals/values.c itself."""
import ast
import json
import re
from pathlib import Path

import pytest

from support.harness import CORPUS, run, trace

SOURCE = CORPUS / "locals" / "values.c"
ABSENT = ("<optimized out>", "<unavailable>")
STALE = ("<not yet set>", "<out of scope>")
TOKEN = re.compile(r""""(?:\\.|[^"])*"|'(?:\\.|[^'])*'|<[^>]*>|"""
                   r"""\.\w+ =|\.\.\.|[{}]|[^,{}<\s][^,{}<]*""")

# By construction. An optimised build may have lost any of these, but may never give another value.
TRUTH = {
    "poke": {"slot": "0x0", "amount": "22", "doubled": "44"},
    "innermost": {"count": "21", "ratio": "2.5", "scale": "0.1", "name": '"inner"'},
    "forgetful": {"ticket": "4242", "lost": "0"},
    "jumper": {"ticket": "4241"},
    "split": {"corner": "{.x = 10, .y = -20}", "byte": "200", "moved": "{.x = 11, .y = -21}"},
    "everything": {
        "length": "3", "color": "BLUE", "calls": "42", "constant": "-77", "tiny": "-1",
        "huge": "18446744073709551614", "lowest": "-9223372036854775807", "flag": "true",
        "letter": "'b'", "buffer": r'"tab\t\"q\"\377"', "mode": "READABLE | SHARED",
        "unnamed": "99", "precise": "-1.25", "null": "0x0", "wild": "0x10",
        "grid": "{{1, 2, 3}, {4, 5, 6}}", "many": "{9" + ", 0" * 15 + ", ...}",
        "sized": "{0, 11, 22}",
        "record": '{.id = -2, .ready = 1, .delta = -9, .wide = 70000, .label = "label", '
                  '.at = {...}, .whole = 33, .weight = 1e+100}'},
}
# gdb shows whatever their places hold.
BEING_COMPUTED = {(function, "result") for function in ("innermost", "split", "everything")}


def parse(tokens):
    """A value's text, as gdb_values.py would give it."""
    token = tokens.pop(0).strip()
    if token == "{":
        items, fields = [], {}
        while tokens[0] != "}":
            if tokens[0] == "...":
                tokens.pop(0)
            elif tokens[0].startswith("."):
                name = tokens.pop(0)[1:-2]
                fields[name] = parse(tokens)
            else:
                items.append(parse(tokens))
        tokens.pop(0)
        return items or fields
    try:
        return {"true": 1, "false": 0}[token] if token.isalpha() else ast.literal_eval(token)
    except (KeyError, SyntaxError, ValueError):
        return token


def ours(core, *flags):
    frames = trace(core, "--locals", *flags)["threads"][0]["frames"]
    return {frame.get("function"): {variable["name"]: variable["value"]
                                    for variable in frame.get("variables", [])}
            for frame in frames}


def gdbs(debugger, program, core, *commands):
    output = run(debugger, "-nx", "-batch", *(word for line in commands for word in ("-iex", line)),
                 program, core, "-x", Path(__file__).with_name("gdb_values.py"))
    assert "VALUES" in output.stdout, output.stderr
    return json.loads(output.stdout.split("VALUES")[-1])


def fits(value, true_value):
    """Whether a value is the true one, but for any parts that it gives as lost."""
    parts = re.split("|".join([*ABSENT, r"^\{\.\.\.\}$"]), value)
    return re.fullmatch(".+".join(map(re.escape, parts)), true_value)


def check_truth(found, optimized):
    assert "out_of_scope" not in found["everything"]
    for function, variables in TRUTH.items():
        for name, true_value in variables.items():
            if not optimized:
                assert found[function][name] == true_value, (function, name)
            elif name in found.get(function, {}):
                assert fits(found[function][name], true_value), (function, name)


def check_against_gdb(found, theirs):
    """Whatever gdb knows and is true, we know too. Returns how many values that was."""
    compared = 0
    for function, variables in theirs.items():
        for name, value in variables.items():
            if value in ABSENT or name.startswith(("_", ".")):
                continue
            if (function, name) in BEING_COMPUTED and found[function][name] in STALE:
                continue
            expected = pytest.approx(value, rel=1e-7) if isinstance(value, float) else value
            true_value = TRUTH[function].get(name)
            # gdb shows what a caller's scratch registers hold now, which is often something else.
            if true_value and parse(TOKEN.findall(true_value)) != expected:
                continue
            assert parse(TOKEN.findall(found[function][name])) == expected, (function, name)
            compared += 1
    return compared
