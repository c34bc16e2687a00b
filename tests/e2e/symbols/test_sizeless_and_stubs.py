"""Functions whose symbol has no size, and the stubs of a PLT, have names."""
import re
import shutil
import struct
from pathlib import Path

import pytest

from support.harness import corewalk, crash, functions, run, trace
from support.symbols import LIBC, SOURCES, address_of, compile_in, need, section_range, symbolize


def names(program, addresses, field="function"):
    """The same with an index and without."""
    answers = symbolize(program, addresses, "--no-cache")["addresses"]
    corewalk("index", program)
    assert symbolize(program, addresses)["addresses"] == answers
    return [answer["frames"][-1].get(field) if answer["frames"] else None for answer in answers]


@pytest.mark.parametrize("strip", ["--strip-debug", "--strip-all"])
def test_a_function_without_a_size_ends_where_its_code_does(tmp_path, strip):
    program = compile_in(tmp_path, "gcc -shared -nostdlib", "sizeless.s")
    where = section_range(program, "extents")
    extents = struct.iter_unpack("<3Q", program.read_bytes()[where.start:where.stop])
    listed = re.findall(r"^\tfunction (\w+)", (SOURCES / "sizeless.s").read_text(), re.M)
    wanted = {address: name if address < end else None
              for name, (start, end, past) in zip(listed, extents, strict=True)
              for address in range(start, past)}
    run("strip", strip, program)
    assert dict(zip(wanted, names(program, wanted))) == wanted


def test_a_neighbour_with_cfi_is_never_taken_in(tmp_path):
    (tmp_path / "falls.s").write_text(
        ".globl falls\n.type falls, %function\nfalls: inc %edi\n"
        ".cfi_startproc\nmov (%rdi), %eax\nret\n.cfi_endproc\n")
    program = compile_in(tmp_path, "gcc -shared -nostdlib", tmp_path / "falls.s")
    start = address_of(program, "falls")
    assert names(program, [start + 1, start + 2]) == ["falls", None]


def stubs_by_objdump(program, objdump="objdump"):
    """The name of each instruction that objdump places in a stub of an imported function."""
    listing = run(objdump, "-d", *(f"-j.plt{kind}" for kind in ("", ".sec", ".got")), program)
    found, name = {}, None
    for address, label in re.findall(r"^ *([0-9a-f]+)(?: <(.*)>:$|:\t.*\t)", listing.stdout, re.M):
        name = label or name
        if re.fullmatch(r"\w+@plt", name):
            found[int(address, 16)] = name
    return found


@pytest.mark.parametrize("build", [
    "gcc", "gcc -no-pie -fno-pie", "gcc -Wl,-z,now", "gcc -fcf-protection -Wl,-z,ibtplt",
    "gcc -fuse-ld=gold", "gcc -fuse-ld=lld", "i686-linux-gnu-gcc",
    "i686-linux-gnu-gcc -no-pie -fno-pie"])
def test_stubs_have_the_names_that_objdump_gives(tmp_path, build):
    program = compile_in(tmp_path, f"{build} -fno-builtin -s", "stubs.c")
    wanted = stubs_by_objdump(program)
    assert {"puts@plt", "strdup@plt"} <= set(wanted.values())
    assert names(program, wanted) == list(wanted.values())


@pytest.mark.parametrize("target", [
    "aarch64-linux-gnu", "arm-linux-gnueabihf", "riscv64-linux-gnu", "s390x-linux-gnu",
    "sparc64-linux-gnu"])
def test_stubs_of_other_targets(target):
    library = Path(f"/usr/{target}/lib/libresolv.so.2")
    if not library.exists() or not shutil.which(f"{target}-objdump"):
        pytest.skip(f"the C library or binutils for {target} are not installed")
    wanted = stubs_by_objdump(library, f"{target}-objdump")
    assert wanted and names(library, wanted, "symbol") == list(wanted.values())


def callees_of_main(program):
    listing = run("objdump", "--disassemble=main", program).stdout
    return [int(address, 16) for address in re.findall(r"\tcall +([0-9a-f]+) ", listing)]


@pytest.mark.parametrize("flags", ["", "-static", "-fuse-ld=lld", "-fuse-ld=lld -static",
                                   "-fuse-ld=mold"])
def test_the_stub_of_an_indirect_function(tmp_path, flags):
    need(*(["mold"] if "mold" in flags else []))
    program = compile_in(tmp_path, f"gcc -fno-builtin {flags}", "stubs.c")
    *_, puts, scale = names(program, callees_of_main(program))
    assert (puts, scale) == ("puts" if "static" in flags else "puts@plt", "scale@plt")


def test_stubs_without_section_headers(tmp_path):
    program = compile_in(tmp_path, "gcc -fno-builtin", "stubs.c")
    *_, puts, _ = callees_of_main(program)
    image = bytearray(program.read_bytes())
    struct.pack_into("<Q", image, 0x28, 0)  # e_shoff
    struct.pack_into("<HH", image, 0x3c, 0, 0)  # e_shnum, e_shstrndx
    program.write_bytes(image)
    assert names(program, [puts]) == ["puts@plt"]


def test_the_header_of_a_plt_has_no_name():
    start = int(re.search(r"\] \.plt +\w+ +(\w+)", run("readelf", "-SW", LIBC).stdout)[1], 16)
    answers = symbolize(LIBC, range(start, start + 16))["addresses"]
    assert [answer["frames"] for answer in answers] == [[]] * 16


def test_a_crash_in_a_stub(tmp_path):
    program = compile_in(tmp_path, "gcc -g -fno-builtin", "stubs.c")
    report = trace(crash(tmp_path, program, "crash"))
    assert functions(report["threads"][0])[:2] == ["puts@plt", "main"]
    assert report["signature"]["text"].endswith(" in main (stubs.c)")
