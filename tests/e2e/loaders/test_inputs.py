"""Every input opens alike however it is wrapped and delivered, and no damage goes untold."""
import base64
import fcntl
import gzip
import io
import json
import os
import random
import subprocess
import tarfile
import termios
import textwrap
import zipfile

import pytest

from support.dumps import SOURCES, essence, need
from support.harness import COREWALK, KEEP_FRAMES, build, corewalk, crash, functions, run, trace

COMPRESSORS = ["zstd", "xz", "lz4", "gzip", "bzip2"]
CALLS = ["fail", "middle", "outer", "main"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(SOURCES / "crash.c", tmp_path_factory.mktemp("inputs"), *KEEP_FRAMES, "-pthread")


@pytest.fixture(scope="module")
def core(program):
    """A real crash, shrunk so that the slower compressors are quick."""
    small = program.parent / "small.core"
    corewalk("shrink", "--to", "core", crash(program.parent, program), "-o", small)
    return small


@pytest.fixture(scope="module")
def expected(core):
    report = trace(core)
    assert functions(report["threads"][0])[:4] == CALLS and not report["warnings"]
    return essence(report)


@pytest.fixture(scope="module")
def abort_core(tmp_path_factory):
    folder = tmp_path_factory.mktemp("abort")
    (folder / "quit.c").write_text("#include <stdlib.h>\nint main(void) { abort(); }\n")
    return crash(folder, build(folder / "quit.c", folder, "-g"))


@pytest.fixture(scope="module")
def saved(core):
    folder = core.parent
    corewalk("bundle", core, "-o", folder / "bundle.tar")
    return {"report": corewalk("--json", core).stdout.encode(),
            "bundle": (folder / "bundle.tar").read_bytes(),
            "baseline": corewalk("triage", "--json", core).stdout.encode()}


def compress(compressor, data):
    need(compressor)
    return subprocess.run([compressor, "-c", "-1"], input=data, capture_output=True,
                          check=True).stdout


def tar_of(members):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def zip_of(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()


def apport_of(packed, line_end="\n"):
    pieces = [packed[:10]] + [packed[i:i + 1000] for i in range(10, len(packed), 1000)]
    lines = ["ProblemType: Crash", "ProcMaps:", *[" CoreDump: base64"] * 9000, "CoreDump: base64",
             *(" " + base64.b64encode(piece).decode() for piece in pieces), "Uname: Linux", ""]
    return line_end.join(lines).encode()


def written(path, data):
    path.write_bytes(data)
    return path


def trickle(data, *arguments):
    """Feeds the first bytes one at a time, each only when the one before has been read."""
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    with subprocess.Popen([COREWALK, *map(str, arguments)], stdin=reader, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        os.close(reader)
        with open(writer, "wb") as pipe:
            for byte in data[:40]:
                os.write(writer, bytes([byte]))
                while fcntl.ioctl(writer, termios.FIONREAD, bytes(4)) != bytes(4):
                    assert process.poll() is None, process.stderr.read()
                    os.sched_yield()
            pipe.write(data[40:])
        output, errors = process.communicate()
    assert process.returncode == 0, errors
    return output


WRAPPINGS = {
    "plain": lambda data: data,
    **{name: lambda data, name=name: compress(name, data) for name in COMPRESSORS},
    "gzip-of-zstd": lambda data: compress("gzip", compress("zstd", data)),
    "zstd-of-gzip": lambda data: compress("zstd", compress("gzip", data)),
    "padded-gzip": lambda data: compress("gzip", data) + bytes(512),
    "padded-bzip2": lambda data: compress("bzip2", data) + bytes(512),
    "zip": lambda data: zip_of({"notes.txt": b"it broke\n", "out/file": data}),
    "zip-of-tar": lambda data: zip_of({"a.tgz": gzip.compress(tar_of({"file": data}))}),
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("kind", ["core", "report", "bundle"])
def test_wrapped_or_in_pieces(core, saved, expected, kind, wrapping, tmp_path):
    data = WRAPPINGS[wrapping](core.read_bytes() if kind == "core" else saved[kind])
    report = trace(written(tmp_path / "input", data))
    assert functions(report["threads"][0])[:4] == CALLS and not report["warnings"]
    assert kind == "bundle" or essence(report) == expected
    assert essence(json.loads(trickle(data, "symbolize", "--json"))) == essence(report)


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_wrapped_baseline(core, abort_core, saved, wrapping, tmp_path):
    data = WRAPPINGS[wrapping](saved["baseline"])
    baseline = written(tmp_path / "baseline", data)
    corewalk("triage", "--baseline", baseline, core)
    corewalk("triage", "--baseline", baseline, abort_core, status=1)
    merged = json.loads(trickle(data, "triage", "--json", "--merge", "-"))
    assert [bucket["dumps"] for bucket in merged["buckets"]] == [[str(core)]]


def test_a_gzip_header_in_pieces(core, expected):
    with gzip.GzipFile("n" * 700, "wb", fileobj=(packed := io.BytesIO())) as file:
        file.write(core.read_bytes())
    assert essence(json.loads(trickle(packed.getvalue(), "--json", "-"))) == expected


def test_a_piped_report_is_bundled(saved, tmp_path):
    trickle(gzip.compress(saved["report"]), "bundle", "-", "-o", tmp_path / "b.zip")
    assert functions(trace(tmp_path / "b.zip")["threads"][0])[:4] == CALLS


@pytest.mark.parametrize("paste", [
    lambda text: textwrap.indent(text, "> "),
    lambda text: text.replace("\n  ", "\n\u00a0 "),
    lambda text: f"It crashed:\n```json\n{text}```\nAny idea?\n"], ids=["mail", "web", "issue"])
def test_a_pasted_report(saved, expected, paste):
    assert essence(trace("-", input=paste(saved["report"].decode()))) == expected


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16(core, saved, expected, encoding, tmp_path):
    def recoded(text):
        return written(tmp_path / "text", text.encode(encoding))

    assert essence(trace(recoded("\ufeff" + saved["report"].decode()))) == expected
    corewalk("triage", "--baseline", recoded("\ufeff" + saved["baseline"].decode()), core)
    signature = trace("--rules", recoded("\ufeffskip function fail\r\n"), core)["signature"]
    assert " in middle < outer" in signature["text"]
    assert "UTF-16" in corewalk(recoded(saved["report"].decode()), status=2).stderr


@pytest.mark.parametrize("compressor, line_end", [("gzip", "\n"), ("zstd", "\r\n")])
def test_apport_report(core, expected, compressor, line_end, tmp_path):
    path = written(tmp_path / "a.crash",
                   apport_of(compress(compressor, core.read_bytes()), line_end))
    assert essence(trace(path)) == expected
    written(tmp_path / "script.crash", b"ProblemType: Crash\nTraceback:\n KeyError\n")
    assert "no CoreDump" in corewalk(tmp_path / "script.crash", status=2).stderr
    triage = json.loads(corewalk("triage", "--json", tmp_path).stdout)
    assert [bucket["dumps"] for bucket in triage["buckets"]] == [[str(path)]]
    assert not triage["errors"]


ARCHIVES = {"tar": tar_of, "tar.xz": lambda members: compress("xz", tar_of(members)),
            "zip": zip_of, "stored-zip": lambda members: zip_of(members, zipfile.ZIP_STORED)}


@pytest.mark.parametrize("form", ARCHIVES)
def test_no_dump_of_an_archive_is_lost(program, core, abort_core, saved, form, tmp_path):
    archive = written(tmp_path / "all", ARCHIVES[form]({
        "README": b"see the core\n", "prog": program.read_bytes(), "manifest.json": b"{}",
        "./a/c\u00f6re.zst": compress("zstd", core.read_bytes()),
        "b/crash.dmp": abort_core.read_bytes(), "sent.tar": saved["bundle"],
        "cut.gz": gzip.compress(core.read_bytes())[:30]}))
    first, second, bundle, cut = (f"{archive}/{name}" for name in
                                  ["a/c\u00f6re.zst", "b/crash.dmp", "sent.tar", "cut.gz"])

    report = trace(archive)
    assert report["dump"]["path"] == first and functions(report["threads"][0])[:4] == CALLS
    assert len(report["warnings"]) == 3
    assert all(name in " ".join(report["warnings"]) for name in [second, bundle, cut])
    assert trace(second)["crash"]["signal_name"] == "SIGABRT" and not trace(second)["warnings"]
    assert trace(bundle)["crash"]["signal_name"] == "SIGSEGV"
    assert "no dump of that name" in corewalk(f"{archive}/a/c", status=2).stderr

    triage = json.loads(corewalk("triage", "--json", tmp_path).stdout)
    assert sorted(sorted(bucket["dumps"]) for bucket in triage["buckets"]) == [[first, bundle],
                                                                               [second]]
    assert [error["path"] for error in triage["errors"]] == [cut]
    triage = json.loads(corewalk("triage", "--json", second).stdout)
    assert [bucket["dumps"] for bucket in triage["buckets"]] == [[second]]


def test_a_sparse_tar(abort_core, tmp_path):
    (tmp_path / "padded").write_bytes(abort_core.read_bytes() + bytes(1 << 20))
    run("cp", "--sparse=always", "padded", "core", cwd=tmp_path)
    run("tar", "--sparse", "-cf", "a.tar", "core", cwd=tmp_path)
    assert essence(trace(tmp_path / "a.tar")) == essence(trace(abort_core))


def test_a_cut_archive_keeps_its_first_dump(core, abort_core, tmp_path):
    whole = tar_of({"one": core.read_bytes(), "log": b"x" * 50000, "two": abort_core.read_bytes()})
    archive = written(tmp_path / "a.tar", whole[:core.stat().st_size + 20000])
    assert "cut off" in trace(archive)["warnings"][0]
    triage = json.loads(corewalk("triage", "--json", archive).stdout)
    assert [bucket["dumps"] for bucket in triage["buckets"]] == [[f"{archive}/one"]]
    assert [error["path"] for error in triage["errors"]] == [str(archive)]


def test_an_encrypted_zip_is_named(core, tmp_path):
    need("zip")
    run("zip", "-qj", "-P", "secret", tmp_path / "a.zip", core)
    assert "encrypted" in corewalk(tmp_path / "a.zip", status=2).stderr


def test_endless_wrapping_is_refused(core, tmp_path):
    data = core.read_bytes()
    for _ in range(9):
        data = gzip.compress(data)
    assert "more than 8 layers" in corewalk(written(tmp_path / "deep", data), status=2).stderr


CHECKED = {
    **{name: lambda data, name=name: compress(name, data[:5000]) + compress(name, data[5000:])
       for name in COMPRESSORS},
    "zip": lambda data: zip_of({"core": data}),
    "stored-zip": lambda data: zip_of({"core": data}, zipfile.ZIP_STORED),
    "tar.gz": lambda data: gzip.compress(tar_of({"core": data, "log": b"after\n" * 99999})),
    "apport": lambda data: apport_of(gzip.compress(data)).replace(b" CoreDump: base64\n", b""),
}


@pytest.mark.parametrize("form", CHECKED)
def test_a_flipped_bit_never_gives_a_clean_wrong_report(core, expected, form, tmp_path):
    data, chance, told = CHECKED[form](core.read_bytes()), random.Random(form), 0
    for _ in range(25):
        flipped = bytearray(data)
        flipped[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
        result = corewalk("--json", written(tmp_path / "input", flipped), status=None)
        assert result.returncode in (0, 2)
        if result.returncode or "damaged" in " ".join(json.loads(result.stdout)["warnings"]):
            told += 1
        else:
            assert essence(json.loads(result.stdout)) == expected
    assert told >= 15


def with_wrong_checksum(data):
    packed = bytearray(gzip.compress(data, 1))
    packed[-6] ^= 1
    return packed


@pytest.mark.parametrize("wrap", [lambda data: data, lambda data: data + bytes(70 << 20),
                                  lambda data: tar_of({"core": data, "log": bytes(1 << 20)})],
                         ids=["core", "far-past-its-end", "tar"])
def test_a_wrong_checksum(core, wrap, tmp_path):
    path = written(tmp_path / "input", with_wrong_checksum(wrap(core.read_bytes())))
    report = trace(path)
    assert "wrong checksum" in report["warnings"][0] and "may be wrong" in report["warnings"][0]
    triage = json.loads(corewalk("triage", "--json", path).stdout)
    assert not triage["buckets"] and "wrong checksum" in triage["errors"][0]["message"]
    for command in "shrink", "bundle":
        assert "checksum" in corewalk(command, path, "-o", tmp_path / "out", status=2).stderr


def test_a_saved_report_with_a_wrong_checksum_is_refused(core, saved, tmp_path):
    path = written(tmp_path / "input", with_wrong_checksum(saved["report"]))
    assert "wrong checksum" in corewalk(path, status=2).stderr
    written(path, with_wrong_checksum(saved["baseline"]))
    assert "wrong checksum" in corewalk("triage", "--baseline", path, core, status=2).stderr


@pytest.mark.parametrize("member, status",
                         [("manifest.json", 2), ("report.json", 2), ("crash.dmp", 0)])
def test_a_wrong_checksum_in_a_bundle(saved, member, status, tmp_path):
    with tarfile.open(fileobj=io.BytesIO(saved["bundle"])) as bundle:
        members = {os.path.basename(entry.name): bundle.extractfile(entry).read()
                   for entry in bundle if entry.isfile()}
    data = bytearray(zip_of(members, zipfile.ZIP_STORED))
    data[data.index(members[member]) + len(members[member]) - 1] ^= 1
    result = corewalk(written(tmp_path / "a.zip", data), status=status)
    assert "bad CRC" in (result.stderr if status else result.stdout)


def test_damage_does_not_hide_a_dump_from_triage(core, tmp_path):
    data = bytearray(zip_of({"core": core.read_bytes()}, zipfile.ZIP_STORED))
    data[data.index(b"\x7fELF")] ^= 1
    written(tmp_path / "a.zip", data)
    triage = json.loads(corewalk("triage", "--json", tmp_path).stdout)
    assert [error["path"] for error in triage["errors"]] == [f"{tmp_path}/a.zip/core"]


@pytest.mark.parametrize("compressor", ["gzip", "bzip2", "lz4"])
def test_a_later_stream_with_a_damaged_header(saved, compressor, tmp_path):
    later = compress(compressor, b"more\n" * 9)
    data = compress(compressor, saved["report"]) + b"?" + later[1:]
    assert "damaged" in corewalk(written(tmp_path / "input", data), status=2).stderr
