"""The rules that code analysis derives, against the compiler's CFI, in code that is not ours."""
import json
from pathlib import Path

import pytest

from support import cross
from support.harness import BUILD, build, functions, run, trace

PER_ADDRESS = BUILD / "bench" / "per-address"


def grades(*arguments):
    counts = json.loads(run(PER_ADDRESS, *arguments).stdout)
    return counts, sum(counts[grade] for grade in ("right", "wrong", "no_answer", "undecided"))


@pytest.mark.parametrize("library", [
    "aarch64-linux-gnu/lib/libc.so.6",
    "aarch64-linux-gnu/lib/libstdc++.so.6",
    "riscv64-linux-gnu/lib/libstdc++.so.6",
])
def test_call_sites_of_a_real_library(library):
    path = Path("/usr", library)
    if not path.exists():
        pytest.skip(f"{path} is not installed")
    counts, total = grades("-s", "8", path)
    assert total > 1000
    assert counts["right"] >= 0.99 * total
    assert counts["wrong"] < 0.002 * total  # the sample is small


@pytest.mark.parametrize("name", ["arm", "arm-a32", "arm-apcs", "arm-clang", "arm-clang-thumb"])
def test_every_call_site_among_literal_pools(name, tmp_path):
    run("tar", "-xf", cross.BUILDS[name].archive, "-C", tmp_path)
    counts, total = grades(tmp_path / "root" / "app" / name)
    assert counts["right"] == total > 40


def test_code_overrules_cfi_that_leaves_out_the_epilogue(tmp_path):
    program = build(cross.SOURCES / "epilogue.S", tmp_path, "-nostdlib", "-static",
                    "--target=aarch64-linux-gnu", "-fuse-ld=lld", compiler="clang-19")
    core = cross.emulate("aarch64", program)
    (thread,) = trace(core, "--exe", program)["threads"]
    assert functions(thread) == ["inner", "outer", "_start"]
    (misled,) = trace(core, "--exe", program, "--unwind", "cfi")["threads"]
    assert functions(misled) == ["inner", "_start"]
