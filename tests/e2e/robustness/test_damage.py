"""Whatever is done to a dump or its program, corewalk soon gives a report or says why it cannot.

The damage is seeded by the test's name. COREWALK_DAMAGE_ROUNDS multiplies the number of trials.
"""
import json
import os
import random
import re
import struct

import pytest

from support import specimens
from support.harness import COREWALK, CORPUS, build, corewalk, crash, is_sanitized, run
from support.specimens import program_of

ROUNDS = int(os.environ.get("COREWALK_DAMAGE_ROUNDS", "1"))
BUILDS = ["x86_64", "i386", "aarch64-pac", "arm-ehabi", "riscv64", "ppc64", "s390x", "mips",
          "sparc64", "hppa"]
CPU_SECONDS = 5
MEMORY_MB = 1024
IS_SANITIZED = COREWALK.exists() and is_sanitized()


@pytest.fixture
def rng(request):
    return random.Random(request.node.name)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("specimens")


def bounded_trace(*arguments, **options):
    """The report, or None after a refusal. Anything else, and any overrun of a limit, fails."""
    # ASan reserves terabytes of addresses, so it has to enforce the limit on memory itself.
    limits = [f"--cpu={CPU_SECONDS}", "--core=0"] + [f"--as={MEMORY_MB << 20}"] * (not IS_SANITIZED)
    checks = {"ASAN_OPTIONS": f"hard_rss_limit_mb={MEMORY_MB}:max_allocation_size_mb={MEMORY_MB}",
              "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1"}
    result = run("prlimit", *limits, COREWALK, "--json", *arguments, status=None,
                 env={**os.environ, **checks}, **options)
    assert result.returncode in (0, 2), (arguments, result.returncode, result.stderr)
    if result.returncode == 0:
        assert not result.stderr
        return json.loads(result.stdout.encode())
    assert re.fullmatch(r"corewalk: \S+: .{10,}\n", result.stderr)
    assert "out of memory" not in result.stderr, arguments
    assert not result.stdout
    return None


def pick_offset(rng, content, part):
    """Mostly where the bytes are not zero, since nothing reads the rest."""
    tries = [rng.choice(part) for _ in range(32)]
    return next((offset for offset in tries if content[offset]), tries[0])


def spoiled(rng, content, parts):
    """A copy with a few bits flipped, bytes replaced or fields made extreme, all in one part."""
    part, copy = rng.choice(parts), bytearray(content)
    for _ in range(rng.choice([1, 2, 4, 16])):
        offset, width = pick_offset(rng, content, part), rng.choice([1, 2, 4, 8])
        offset -= offset % width
        extreme = rng.choice([0, -1, -8, 1 - (1 << 8 * width - 1), (1 << 8 * width - 1) - 1])
        new = rng.choice([bytes([copy[offset] ^ 1 << rng.randrange(8)]), rng.randbytes(width),
                          extreme.to_bytes(width, rng.choice(["little", "big"]), signed=True)])
        copy[offset:offset + len(new)] = new
    return copy


def core_parts(core):
    """Headers and notes have the most to go wrong, so they are listed more than once."""
    segments = specimens.segments(core)
    notes = [part for kind, part in segments if kind == "NOTE"]
    return 3 * (specimens.headers(core) + notes) + [part for _, part in segments]


def trace_spoiled(rng, original, parts, copy, arguments, trials):
    content = original.read_bytes()
    copy.parent.mkdir(parents=True, exist_ok=True)
    reports = []
    for _ in range(trials * ROUNDS):
        copy.write_bytes(spoiled(rng, content, parts))
        reports.append(bounded_trace(*arguments))
    assert any(reports), "no damage was light enough to get past the loader"


def check_no_new_frames(cut, whole):
    """Each thread's frames are among those that it has in the whole dump, in the same order."""
    def places(thread):
        return [(frame["pc"], frame.get("sp")) for frame in thread["frames"]]

    truth = {thread["tid"]: places(thread) for thread in whole["threads"]}
    for thread in cut["threads"]:
        rest = iter(truth[thread["tid"]])
        new = [frame for frame, place in zip(thread["frames"], places(thread)) if place not in rest]
        assert not new, f"{new[0]} follows {places(thread)[:-len(new)][-2:]}"


def offsets_of_frames(core, report):
    """Where in the file each frame's stack pointer points: a cut there tempts a walker most."""
    loads = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", run("readelf", "-lW", core).stdout)
    loads = [[int(field, 16) for field in load] for load in loads]
    pointers = {int(frame["sp"], 16) for thread in report["threads"] for frame in thread["frames"]}
    return sorted(offset + sp - address for offset, address, size in loads for sp in pointers
                  if 0 <= sp - address < size)


def check_cuts(rng, core, cut, *flags):
    content, whole = core.read_bytes(), bounded_trace(core, *flags)
    frames = offsets_of_frames(core, whole)
    for _ in range(ROUNDS):
        sizes = [rng.choice(rng.choice(core_parts(core))) for _ in range(2)]
        for size in sizes + [offset + rng.randrange(-16, 64) for offset in rng.sample(frames, 4)]:
            cut.write_bytes(content[:size])
            if report := bounded_trace(cut, *flags):
                check_no_new_frames(report, whole)
            else:
                assert size in sizes, "only a cut among the headers and notes may be refused"


@pytest.mark.parametrize("root", ["root", "stripped"])
@pytest.mark.parametrize("name", BUILDS)
def test_cut_core_shows_no_frame_that_the_whole_lacks(rng, folder, tmp_path, name, root):
    stored = specimens.unpack(name, folder)
    for _ in range(1 + (ROUNDS > 1) * 3):
        core = stored / rng.choice(["signal.core", "thread.core", "qsort.core", "null.core"])
        check_cuts(rng, core, tmp_path / "core", "--sysroot", stored / root)


@pytest.mark.parametrize("name", BUILDS)
def test_spoiled_core(rng, folder, tmp_path, name):
    stored = specimens.unpack(name, folder)
    for ending, root in ("signal", "root"), ("thread", "stripped"):
        core = stored / f"{ending}.core"
        trace_spoiled(rng, core, core_parts(core), tmp_path / "core",
                      [tmp_path / "core", "--sysroot", stored / root], 7)


@pytest.mark.parametrize("name", BUILDS)
def test_spoiled_program(rng, folder, tmp_path, name):
    stored = specimens.unpack(name, folder)
    for root in "root", "stripped":
        program = program_of(stored, root)
        parts = specimens.headers(program) + list(specimens.sections(program).values())
        trace_spoiled(rng, program, parts, tmp_path / "app" / name,
                      [stored / "signal.core", "--sysroot", tmp_path, "--locals"], 7)


@pytest.mark.parametrize("name", ["x86_64", "aarch64-pac", "arm-ehabi", "mips"])
def test_spoiled_or_cut_minidump(rng, folder, tmp_path, name):
    stored, copy = specimens.unpack(name, folder), tmp_path / "dump"
    dump = specimens.shrunk(stored / "thread.core", program_of(stored), "minidump")
    content, arguments = dump.read_bytes(), [copy, "--sysroot", stored / "root"]
    trace_spoiled(rng, dump, [range(len(content)), range(256)], copy, arguments, 10)
    whole = bounded_trace(dump, *arguments[1:])
    for _ in range(5 * ROUNDS):
        copy.write_bytes(content[:rng.randrange(len(content))])
        if report := bounded_trace(*arguments):
            check_no_new_frames(report, whole)


@pytest.mark.parametrize("compressor", ["zstd", "xz", "lz4", "gzip", "bzip2"])
def test_spoiled_or_cut_compressed_core(rng, folder, tmp_path, compressor):
    stored, copy = specimens.unpack("x86_64", folder), tmp_path / "dump"
    core, arguments = stored / "thread.core", [copy, "--sysroot", stored / "stripped"]

    def store_compressed(content):
        text = content.decode(errors="surrogateescape")
        run("sh", "-c", f'{compressor} -1 > "$0"', copy, input=text)
        return copy.read_bytes()

    whole, packed = bounded_trace(core, *arguments[1:]), store_compressed(core.read_bytes())
    for _ in range(3 * ROUNDS):
        copy.write_bytes(spoiled(rng, packed, [range(len(packed))]))
        bounded_trace(*arguments)
        store_compressed(spoiled(rng, core.read_bytes(), core_parts(core)))
        bounded_trace(*arguments)
        copy.write_bytes(packed[:rng.randrange(len(packed))])
        if report := bounded_trace(*arguments):
            check_no_new_frames(report, whole)


def test_dynamic_program_with_its_libraries(rng, tmp_path):
    """The stored cores have no loader's list, and no last words to seek in libc's data."""
    program = build(CORPUS / "causes" / "libc_words.c", tmp_path, "-O2")
    core, copy = crash(tmp_path, program, "assertion"), tmp_path / "copy"
    trace_spoiled(rng, core, core_parts(core), copy, [copy], 12)
    check_cuts(rng, core, copy)


def test_path_in_the_dump_cannot_climb_out_of_the_sysroot(folder, tmp_path):
    stored = specimens.unpack("x86_64", folder)
    content = (stored / "leaf.core").read_bytes()
    assert b"/app/x86_64\0" in content
    core, root = tmp_path / "dumps" / "core", tmp_path / "root"
    core.parent.mkdir()
    root.mkdir()
    core.write_bytes(content.replace(b"/app/x86_64\0", b"/../outside\0"))

    def status_with_program_at(path):
        path.write_bytes(program_of(stored).read_bytes())
        return bounded_trace(core, "--sysroot", root)["modules"][0]["status"]

    assert status_with_program_at(tmp_path / "outside") != "verified"
    assert status_with_program_at(root / "outside") == "verified"


@pytest.mark.parametrize("form", ["text", "json", "markdown", "html"])
def test_escape_sequences_in_the_names_of_a_dump(folder, tmp_path, form):
    stored = specimens.unpack("x86_64", folder)
    core = tmp_path / "\x1b[2Jcore"
    core.write_bytes((stored / "leaf.core").read_bytes().replace(b"x86_64", b"\x1b[2J\r\x9b"))
    output = corewalk("--format", form, core, "--sysroot", stored / "root").stdout
    refusal = corewalk("--format", form, f"{core}.absent", status=2).stderr
    for text in output, refusal:
        assert "2J" in text
        assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\udc80-\udcff]", text)


def with_more_threads(core, content, count):
    """Moves the notes of a little-endian 64-bit core to its end, and repeats the first."""
    notes = next(part for kind, part in specimens.segments(core) if kind == "NOTE")
    old = content[notes.start:notes.stop]
    status = old[:20 + struct.unpack_from("<I", old, 4)[0]]
    new = old + b"".join(status[:52] + struct.pack("<I", 1000 + number) + status[56:]
                         for number in range(count))
    struct.pack_into("<Q", content, 64 + 8, len(content))
    struct.pack_into("<Q", content, 64 + 32, len(new))
    return content + new


@pytest.mark.skipif(IS_SANITIZED, reason="the search's budget is set for a plain build")
@pytest.mark.parametrize("name", ["x86_64", "aarch64"])
def test_many_threads_on_a_stack_full_of_false_leads(rng, folder, tmp_path, name):
    """Half the words are return addresses, so a search has much to try and nothing to find."""
    stored = specimens.unpack(name, folder)
    core, flags = stored / "qsort.core", ["--sysroot", stored / "stripped"]
    content, whole = bytearray(core.read_bytes()), bounded_trace(core, *flags)
    start = offsets_of_frames(core, whole)[0]
    stack = next(part for _, part in specimens.segments(core) if start in part)
    words = [int(whole["threads"][0]["frames"][-4]["pc"], 16), 0x41]
    for offset in range(start, stack.stop, 8):
        struct.pack_into("<Q", content, offset, rng.choice(words) if offset > start + 256 else 0x41)
    (tmp_path / "core").write_bytes(with_more_threads(core, content, 400))
    report = bounded_trace(tmp_path / "core", *flags)
    assert len(report["threads"]) == 401
    assert any("some traces end early" in warning for warning in report["warnings"])
