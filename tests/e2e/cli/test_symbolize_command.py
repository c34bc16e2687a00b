"""What `corewalk symbolize --exe` reads and writes."""
import json
import subprocess

import jsonschema
import pytest

from support.harness import COREWALK, ROOT, corewalk, run
from support.symbols import CHAIN, address_of, compile_in, symbolize


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_in(tmp_path_factory.mktemp("chain"), "gcc -O2 -g", "chain.c")


@pytest.fixture(scope="module")
def probe(program):
    return address_of(program, "chain_probe")


def chain_text(probe):
    lines = [f"{probe:#x} {name} {file}:{line}" for name, file, line in CHAIN]
    return " (inlined)\n".join(lines) + "\n"


def test_operands(program, probe):
    output = corewalk("symbolize", "--exe", program, f"{probe:#x}", "0", f"{probe:X}").stdout
    assert output == chain_text(probe) + "0x0 ?\n" + chain_text(probe)


def test_json_follows_its_schema(program, probe):
    answer = symbolize(program, [probe, 0])
    jsonschema.validate(answer, json.loads((ROOT / "data/symbols.schema.json").read_text()))
    assert [len(entry["frames"]) for entry in answer["addresses"]] == [len(CHAIN), 0]


def test_input_as_people_save_it(program, probe):
    typed = f"\ufeff{probe:#x}\r\n\r\n \t{probe:016x} \r\n{probe:#X}"
    assert corewalk("symbolize", "--exe", program, input=typed).stdout == chain_text(probe) * 3


def test_input_longer_than_one_read(program, probe, tmp_path):
    (tmp_path / "list").write_text(f"{probe:#x}\n" + "0xfffff0\n" * 140_000 + f"{probe:#x}\n")
    with open(tmp_path / "list") as listed:
        output = corewalk("symbolize", "--exe", program, stdin=listed).stdout
    assert output == chain_text(probe) + "0xfffff0 ?\n" * 140_000 + chain_text(probe)


@pytest.mark.parametrize("word", ["main", "-1", "0x", "1" * 17, "1" * 100, "12\0"])
def test_a_bad_line_is_named_and_the_rest_answered(program, probe, word):
    result = corewalk("symbolize", "--exe", program, input=f"\n{word}\n{probe:x}\n", status=2)
    assert result.stdout == chain_text(probe)
    assert "line 2" in result.stderr and "not a hexadecimal address" in result.stderr


def test_answers_each_line_before_the_next_arrives(program, probe):
    with subprocess.Popen(["timeout", "60", COREWALK, "symbolize", "--exe", program], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        for _ in range(2):
            child.stdin.write(f"{probe:x}\n")
            child.stdin.flush()
            assert "".join(child.stdout.readline() for _ in CHAIN) == chain_text(probe)


def test_names_stay_text(program, probe, tmp_path):
    run("objcopy", "--redefine-sym", "outer=a\x1b[2J\nb", program, tmp_path / "odd")
    output = corewalk("symbolize", "--exe", tmp_path / "odd", f"{probe:x}").stdout
    assert output.splitlines()[2].startswith(f"{probe:#x} a\\x1b[2J\\nb ")


def test_bad_usage(program, tmp_path):
    (tmp_path / "text").write_text("no program")
    unlinked = compile_in(tmp_path, "gcc -g -c", "chain.c")
    for arguments, message in [(["0x1234"], "--exe"),
                               (["--exe", tmp_path / "absent", "1"], "No such file"),
                               (["--exe", tmp_path / "text", "1"], "ELF"),
                               (["--exe", unlinked, "1"], "not linked"),
                               (["--exe", program, "1", "main"], "'main' is not"),
                               (["--exe", program, "--format", "html", "1"], "text or json")]:
        result = corewalk("symbolize", *arguments, status=2)
        assert message in result.stderr and not result.stdout
