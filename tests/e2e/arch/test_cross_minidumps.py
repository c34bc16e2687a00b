"""Minidump contexts, against the layouts in Breakpad's headers and the kernel's own registers."""
import struct

import pytest

from support import cross
from support.harness import corewalk, run, trace

THREAD_LIST, EXCEPTION, SYSTEM_INFO, OWN_STREAM = 3, 6, 7, 0x43570001


def stream(dump, wanted, order="<"):
    count, directory = struct.unpack_from(f"{order}II", dump, 8)
    entries = struct.iter_unpack(f"{order}III", dump[directory:directory + 12 * count])
    return next(offset for kind, _, offset in entries if kind == wanted)


def context_locations(dump):
    """Where the size and offset of the only thread's two contexts are."""
    return [stream(dump, THREAD_LIST) + 4 + 40, stream(dump, EXCEPTION) + 160]


def kernel_registers(core, offset, size):
    """From the first note, NT_PRSTATUS."""
    data = core.read_bytes()
    start = data.index(b"CORE\0\0\0\0") + 8 + offset
    return data[start:start + size]


def shrink(name, folder):
    run("tar", "-xf", cross.BUILDS[name].archive, "-C", folder)
    corewalk("shrink", folder / "signal.core", "--sysroot", folder / "root", "-o", folder / "dump")
    return bytearray((folder / "dump").read_bytes())


def pcs(dump, folder):
    report = trace(dump, "--sysroot", folder / "stripped")
    return [frame["pc"] for frame in report["threads"][0]["frames"]]


@pytest.mark.parametrize("name, processor, size, in_context, in_note, registers_size", [
    ("aarch64-pac", 12, 912, 8, 112, 33 * 8),
    ("arm", 5, 368, 4, 72, 17 * 4),
    ("riscv64", 0x8006, 528, 8, 112, 32 * 8),
])
def test_context_holds_the_kernels_registers(name, processor, size, in_context, in_note,
                                             registers_size, tmp_path):
    dump = shrink(name, tmp_path)
    core = tmp_path / "signal.core"
    assert struct.unpack_from("<H", dump, stream(dump, SYSTEM_INFO)) == (processor,)
    for location in context_locations(dump):
        found_size, offset = struct.unpack_from("<II", dump, location)
        assert found_size == size
        assert (dump[offset + in_context:][:registers_size]
                == kernel_registers(core, in_note, registers_size))
    assert pcs(tmp_path / "dump", tmp_path) == pcs(core, tmp_path)


def test_breakpads_old_arm64_context_is_read(tmp_path):
    dump = shrink("aarch64", tmp_path)
    core = tmp_path / "signal.core"
    context = struct.pack("<Q", 0x80000006) + kernel_registers(core, 112, 33 * 8 + 4)
    struct.pack_into("<H", dump, stream(dump, SYSTEM_INFO), 0x8003)
    for location in context_locations(dump):
        struct.pack_into("<II", dump, location, 796, len(dump))
    (tmp_path / "old").write_bytes(dump + context.ljust(796, b"\0"))

    assert len(pcs(core, tmp_path)) == len(cross.true_frames(cross.BUILDS["aarch64"], core))
    assert pcs(tmp_path / "old", tmp_path) == pcs(core, tmp_path)


def test_signed_pointers_in_a_small_address_space(tmp_path):
    """That kernel has 39-bit addresses, so a signature would start below the usual bit 48."""
    dump = shrink("aarch64_be", tmp_path)
    for location in (stream(dump, THREAD_LIST, ">") + 4 + 44, stream(dump, EXCEPTION, ">") + 164):
        link = struct.unpack_from(">I", dump, location)[0] + 8 + 30 * 8
        dump[link + 1:link + 3] = b"\x5a\x5a"
    # Other writers have no stream with the mask.
    dump = dump.replace(struct.pack(">I", OWN_STREAM), struct.pack(">I", 0))
    (tmp_path / "signed").write_bytes(dump)

    truth = cross.true_frames(cross.BUILDS["aarch64_be"], tmp_path / "signal.core")
    found = pcs(tmp_path / "signed", tmp_path)
    assert found == pcs(tmp_path / "signal.core", tmp_path) and len(found) == len(truth)
