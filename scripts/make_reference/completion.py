"""The parts of the bash and zsh completions."""
import re
from shlex import quote
from typing import NamedTuple

from make_reference.commands import Command, Flag, Program


class Action(NamedTuple):
    """How each shell completes one kind of word."""
    bash: str
    zsh: str


NOTHING = Action(":", " ")
FILES = Action("_filedir", "_files")
BY_PLACEHOLDER = {
    "FILE": FILES,
    "DUMP": FILES,
    "PATH": FILES,
    "REPORT": FILES,
    "DIR": Action("_filedir -d", "_files -/"),
    "PID": Action("_pids", "_pids"),
    "COMMAND": Action("_corewalk_command", "_normal"),
}


def value_action(flag: Flag) -> Action:
    words = " ".join(flag.choices)
    if not words:
        return BY_PLACEHOLDER.get(flag.argument or "", NOTHING)
    if flag.argument == "LIST":
        return Action(f"_corewalk_list {words}", f"_sequence compadd - {words}")
    return Action(f"_corewalk_words {words}", f"({words})")


def operand_action(command: Command) -> Action:
    """Goes by the first word of the usage that is neither a flag nor a flag's value."""
    usage = " ".join(command.usage)
    for flag in command.flags:
        if flag.argument:
            usage = re.sub(f"({'|'.join(flag.spellings)}) {flag.argument}", "", usage)
    return next((BY_PLACEHOLDER[word] for word in re.findall("[A-Z]+", usage)
                 if word in BY_PLACEHOLDER), NOTHING)


def bash_case(command: Command) -> str:
    valued = [flag for flag in command.flags if flag.argument]
    values = "".join(f"\t\t\t[{spelling}]={quote(value_action(flag).bash)}\n"
                     for flag in valued for spelling in flag.spellings)
    return (f"\t{command.name})\n"
            f"\t\tflags=({' '.join('--' + flag.name for flag in command.flags)})\n"
            f"\t\tvalues=(\n{values}\t\t)\n"
            f"\t\toperands={quote(operand_action(command).bash)}\n"
            "\t\t;;")


def bash(program: Program) -> dict[str, str]:
    return {"COMMANDS": " ".join(command.name for command in program.commands),
            "CASES": "\n".join(map(bash_case, program.commands))}


def zsh_specs(flag: Flag) -> list[str]:
    text = re.sub(r"[][\\]", r"\\\g<0>", flag.help)
    if not flag.argument:
        return [f"{spelling}[{text}]" for spelling in flag.spellings]
    return [f"*{spelling}{'=' if spelling.startswith('--') else '+'}[{text}]"
            f":{flag.argument}:{value_action(flag).zsh}" for spelling in flag.spellings]


def zsh_case(command: Command) -> str:
    specs = [spec for flag in command.flags for spec in zsh_specs(flag)]
    action = operand_action(command)
    if action == BY_PLACEHOLDER["COMMAND"]:
        specs.append(f"(-)*:::command:{action.zsh}")
    else:
        specs.append(f"*:argument:{action.zsh}")
    lines = "".join(f" \\\n\t\t{quote(spec)}" for spec in specs)
    return f"{command.name})\n\t_arguments -S{lines}\n\t;;"


def zsh(program: Program) -> dict[str, str]:
    return {"COMMANDS": "\n".join("\t" + quote(f"{command.name}:{command.summary}")
                                  for command in program.commands),
            "CASES": "\n".join(map(zsh_case, program.commands))}
