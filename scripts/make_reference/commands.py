"""Reads the commands and their flags out of corewalk's --help."""
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Flag:
    name: str
    letter: str | None
    argument: str | None
    help: str
    choices: list[str]

    @property
    def spellings(self) -> list[str]:
        return ([f"-{self.letter}"] if self.letter else []) + [f"--{self.name}"]


@dataclass
class Command:
    name: str
    summary: str
    usage: list[str]
    paragraphs: list[str]
    flags: list[Flag]
    examples: list[str]


@dataclass
class Program:
    version: str
    commands: list[Command]


def output_of(program: Path, *words: str) -> str:
    return subprocess.run([program, *words], stdout=subprocess.PIPE, text=True, check=True).stdout


def parts(pattern: str, text: str) -> tuple[str, ...]:
    found = re.fullmatch(pattern, text, re.DOTALL)
    if not found:
        raise SystemExit(f"make-reference: this help has an unknown layout:\n{text}")
    return found.groups()


def choices_of(program: Path, command: str, flag: str, help_text: str) -> list[str]:
    """A flag lists its values in its help, or else on refusing one."""
    if re.fullmatch(r"\w+ \(the default\)(, \w+)* or \w+", help_text):
        return re.split(", | or ", help_text.replace(" (the default)", ""))
    # With --help after it, a command that takes the value still does not run.
    refusal = subprocess.run([program, command, f"--{flag}=?", "--help"], capture_output=True,
                             text=True).stderr
    return re.findall(r"[\w-]+", refusal.partition("choose from ")[2])


def read_flag(program: Path, command: str, line: str) -> Flag:
    letter, name, argument, text = parts(r"  (?:-(\w), )?--(\S+) (\S+)? +(.+)", line)
    choices = choices_of(program, command, name, text) if argument else []
    return Flag(name, letter, argument, text, choices)


def read_command(program: Path, line: str) -> Command:
    name, summary = line.split(maxsplit=1)
    usage, description, flags, examples = parts(
        r"usage: (.+?)\n\n(.+)\n\nFlags:\n(.+)\n\nExamples:\n(.+)",
        output_of(program, name, "--help"))
    return Command(name, summary,
                   [form.split(maxsplit=2)[2] for form in usage.splitlines()],
                   description.split("\n\n"),
                   [read_flag(program, name, flag) for flag in flags.splitlines()],
                   [example.strip() for example in examples.splitlines()])


def describe(program: Path) -> Program:
    listing, = parts(r".*\nCommands:\n(.+?)\n\n.*", output_of(program, "--help"))
    return Program(output_of(program, "--version").split()[1],
                   [read_command(program, line) for line in listing.splitlines()])
