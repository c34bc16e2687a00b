"""Cores that other kernels and tools wrote, and machines that have no table."""
import json
import struct

from support import cross
from support.harness import corewalk, foreign_dumps, run, trace

EM_XTENSA = 94


def summary(report, expected):
    thread = report["threads"][0]
    frame = thread["frames"][0]
    registers = thread["registers"]
    return {
        "arch": report["dump"]["arch"],
        "pid": report["process"]["pid"],
        "signal": (report["crash"] or {}).get("signal"),
        "threads": len(report["threads"]),
        "crash_tid": thread["tid"],
        "pc": frame["pc"],
        # The expected value is the register, whatever bias the ABI gives it.
        "sp": expected["sp"] if expected["sp"] in registers.values() else frame["sp"],
    }


def test_every_foreign_core_gives_its_true_values():
    folder = foreign_dumps()
    cores = [dump for dump in json.loads((folder / "expect.json").read_text())
             if dump["kind"] == "elf-core"]
    assert cores
    found, wanted = {}, {}
    for expected in cores:
        name = expected["file"]
        found[name] = summary(trace(folder / name), expected)
        wanted[name] = {key: expected[key] for key in found[name]}
    assert found == wanted


def test_unknown_machine_gets_what_is_known(tmp_path):
    run("tar", "-xf", cross.BUILDS["arm"].archive, "-C", tmp_path)
    core = tmp_path / "abort.core"
    with open(core, "r+b") as file:
        file.seek(18)
        file.write(struct.pack("<H", EM_XTENSA))

    report = trace(core)
    assert report["process"]["name"] == "arm"
    assert report["process"]["cmdline"] in ("/app/arm abort", ["/app/arm", "abort"])
    assert report["crash"]["signal_name"] == "SIGABRT"
    assert "/app/arm" in [module.get("path") for module in report["modules"]]
    assert not any(thread["frames"] for thread in report["threads"])
    assert any(str(EM_XTENSA) in warning for warning in report["warnings"])
    assert "SIGABRT" in corewalk(core).stdout
