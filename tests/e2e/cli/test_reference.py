"""The manual pages and the completions agree with the program, in man, bash and zsh themselves."""
import os
import re
import shlex
from pathlib import Path

import pytest

from support.harness import BUILD, ROOT, corewalk, run

REFERENCE = BUILD / "data" / "reference"
COMMANDS = sorted(name for source in (ROOT / "src" / "cli").rglob("*.c")
                  for name in re.findall(r"^const struct cw_command cw_command_(\w+) =",
                                         source.read_text(), re.M))
# Types each line and a key that lists its completions into a shell on a terminal.
TYPIST = Path(__file__).with_name("type-and-complete.zsh")


def help_of(command):
    return corewalk(command, "--help").stdout


def flags_of(command):
    return set(re.findall(r"^  (?:-\w, )?(--\S+)", help_of(command), re.M))


def rendered(page):
    result = run("groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=200n",
                 REFERENCE / "man1" / f"{page}.1")
    assert result.stderr == ""
    return result.stdout


def test_overview_names_every_page():
    assert "trace" in COMMANDS
    assert sorted(re.findall(r"corewalk-(\w+)\(1\)", rendered("corewalk"))) == COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_page_has_the_flags_and_examples(command):
    page = rendered(f"corewalk-{command}")
    examples = help_of(command).partition("\nExamples:\n")[2].splitlines()
    assert set(re.findall(r"^ {7}(?:-\w, )?(--\S+)", page, re.M)) == flags_of(command)
    assert any(f"corewalk {command}" in example for example in examples)
    assert all(example in page for example in examples)


@pytest.mark.parametrize("command", COMMANDS)
def test_examples_use_real_flags(command):
    for example in help_of(command).partition("\nExamples:\n")[2].splitlines():
        own_words = example.partition(f"corewalk {command} ")[2].partition("-- ")[0]
        assert {word for word in own_words.split() if word[:2] == "--"} <= flags_of(command)


@pytest.fixture(params=["bash", "zsh"])
def complete(request, tmp_path):
    """Gives the words of each line as a shell leaves it, told to insert all its completions."""
    (tmp_path / "dumps").mkdir()
    (tmp_path / "dump one.core").touch()

    def type_lines(*lines):
        output = run("zsh", "-f", TYPIST, request.param, REFERENCE, *lines, cwd=tmp_path,
                     env={**os.environ, "TERM": "dumb", "HOME": tmp_path}).stdout
        return [[word.rstrip("/=,") for word in shlex.split(line)] for line in output.splitlines()]

    return type_lines


def test_commands_and_dumps_complete(complete):
    words, = complete("corewalk ")
    assert sorted(words[1:]) == sorted([*COMMANDS, "dumps", "dump one.core"])


def test_flags_complete(complete):
    *lines, bare = complete(*(f"corewalk {command} --" for command in COMMANDS), "corewalk --")
    assert {words[1]: set(words[2:]) for words in lines} == {
        command: flags_of(command) for command in COMMANDS}
    assert set(bare[1:]) == flags_of("trace") | {"--version"}


def test_values_complete(complete):
    wanted = {
        "trace --format ": {"text", "json", "markdown", "html", "folded"},
        "triage --format j": {"json", "junit"},
        "--format=mar": {"--format=markdown"},
        "trace --color a": {"always", "auto"},
        "shrink --to ": {"core", "minidump"},
        "trace --unwind code,sc": {"code,scan"},
        "trace --sysroot ": {"dumps"},
        "trace --exe ": {"dumps", "dump one.core"},
        "trace --max-frames ": set(),
        "shrink -o dump\\ ": {"dump one.core"},
        "--json dump": {"dumps", "dump one.core"},
        "triage dumps dump": {"dumps", "dump one.core"},
        "list ": set(),
        f"capture {os.getpid()}": {str(os.getpid())},
        "run --keep dumps -- mkfif": {"mkfifo"},
        "run --format=json corewalk shrink --to m": {"minidump"},
        "run -- corewalk capture --o": {"--output"},
    }
    lines = complete(*(f"corewalk {line}" for line in wanted))
    for (line, expected), words in zip(wanted.items(), lines, strict=True):
        found = set(words[len(shlex.split(f"corewalk {line}?")) - 1:])
        if line.startswith("capture"):  # other processes' ids may begin with ours
            found &= expected
        assert found == expected, line
