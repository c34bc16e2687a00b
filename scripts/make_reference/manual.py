"""The parts of the manual pages, in roff."""
import re

from make_reference.commands import Command, Flag, Program

# Left alone, roff would print these as typographic marks, which a shell does not understand.
ESCAPES = str.maketrans({"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "~": r"\(ti",
                         "^": r"\(ha"})


def escaped(text: str) -> str:
    return re.sub(r"(?m)^\.", r"\\&.", text.translate(ESCAPES))


def synopsis(command: Command, form: str) -> str:
    marked = re.sub(r"\b[A-Z]+\b", r"\\fI\g<0>\\fR", escaped(form))
    return f".B corewalk {command.name}\n{marked}"


def entry(flag: Flag) -> str:
    heading = ", ".join(rf"\fB{escaped(spelling)}\fR" for spelling in flag.spellings)
    if flag.argument:
        heading += rf" \fI{escaped(flag.argument)}\fR"
    text = escaped(flag.help[0].upper() + flag.help[1:] if not flag.choices else flag.help) + "."
    if not all(choice in flag.help for choice in flag.choices):
        text += f"\nThe choices: {escaped(', '.join(flag.choices))}."
    return f".TP\n{heading}\n{text}"


def page(program: Program, command: Command) -> dict[str, str]:
    return {
        "VERSION": program.version,
        "TITLE": command.name.upper(),
        "NAME": command.name,
        "SUMMARY": escaped(command.summary[0].lower() + command.summary[1:]),
        "SYNOPSIS": "\n.br\n".join(synopsis(command, form) for form in command.usage),
        "DESCRIPTION": "\n.PP\n".join(map(escaped, command.paragraphs)),
        "FLAGS": "\n".join(map(entry, command.flags)),
        "EXAMPLES": "\n".join(map(escaped, command.examples)),
    }


def overview(program: Program) -> dict[str, str]:
    return {
        "VERSION": program.version,
        "COMMANDS": "\n".join(f".TP\n.BR corewalk\\-{command.name} (1)\n{escaped(command.summary)}."
                              for command in program.commands),
    }
