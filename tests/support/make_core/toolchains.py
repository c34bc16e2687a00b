"""Each target's compiler and libraries."""
import re
from pathlib import Path

from .host import CACHE, PARALLEL, Apt, Failure, run, tell, workshop
from .targets import SUITE, Target

BIG_ENDIAN_GCC = "aarch64-linux-gnu-gcc -mbig-endian -mno-outline-atomics"
MUSL_LOADER = "ld-musl-aarch64_be.so.1"
MUSL_COMPILER = f"""#!/bin/sh
r=$(dirname "$0")/..
start="$r/lib/Scrt1.o -Wl,-dynamic-linker,/lib/{MUSL_LOADER}"
for a; do case $a in -static) start=$r/lib/crt1.o;; -shared|-c|-S|-E) start=;; esac; done
exec {BIG_ENDIAN_GCC} -nostdinc -isystem "$r/include" -nostdlib -Wl,--eh-frame-hdr \\
    $start "$@" -L"$r/lib" -lc
"""
# There is no big-endian libgcc either, so long double and complex arithmetic trap.
LIBGCC_FUNCTIONS = """addtf3 subtf3 multf3 divtf3 eqtf2 netf2 lttf2 letf2 gttf2 getf2 unordtf2
    extendsftf2 extenddftf2 trunctfsf2 trunctfdf2 fixtfsi fixtfdi fixunstfsi fixunstfdi floatsitf
    floatditf floatunsitf floatunditf mulsc3 muldc3 multc3"""


def build_musl(work: Path, root: Path) -> None:
    tell("building musl for aarch64_be (once)")
    Apt(work, SUITE, "amd64", "deb-src").run("apt-get", "source", "--download-only", "musl")
    run("tar", "-xf", next(work.glob("musl_*.orig.tar.gz")), cwd=work)
    source = next(work.glob("musl-*/"))
    (source / "src/internal/no_libgcc.c").write_text("".join(
        f"void __{name}(void) {{ __builtin_trap(); }}\n" for name in LIBGCC_FUNCTIONS.split()))
    run("sh", "./configure", "--target=aarch64_be-linux-musl", f"--prefix={root}",
        f"--syslibdir={root}/lib", "--enable-debug", f"CC={BIG_ENDIAN_GCC}", "LIBCC= ",
        "CROSS_COMPILE=aarch64-linux-gnu-", cwd=source)
    run("make", PARALLEL, "LIBCC=", "install", cwd=source)
    loader = root / "lib" / MUSL_LOADER
    loader.unlink(missing_ok=True)
    loader.symlink_to("libc.so")
    (root / "bin").mkdir(exist_ok=True)
    (root / "bin/cc").write_text(MUSL_COMPILER)
    (root / "bin/cc").chmod(0o755)


def big_endian_musl() -> Path:
    """Debian has no big-endian arm64 libc, so musl is built from Debian's source."""
    root = CACHE / "aarch64_be-linux-musl"
    with workshop("musl") as work:
        if not (root / "bin/cc").exists():
            build_musl(work, root)
    return root


def sysroot(target: Target) -> Path:
    if target.name == "aarch64_be":
        return big_endian_musl()
    return Path("/") if target.name == "x86_64" else Path("/usr", target.triplet)


def compiler(target: Target) -> str:
    if target.name == "aarch64_be":
        return str(big_endian_musl() / "bin/cc")
    return f"{target.triplet}-gcc"


def libraries(target: Target, programs: list[Path]) -> dict[str, Path]:
    """The loader and every library that the programs need, by their path in the guest."""
    root = sysroot(target)
    folders = ["lib/x86_64-linux-gnu"] if target.name == "x86_64" else ["lib", "lib64"]
    given = {program.name for program in programs}
    found: dict[str, Path] = {}
    unread = list(programs)
    while unread:
        headers = run("readelf", "-ldW", unread.pop())
        loaders = re.findall(r"interpreter: /(.*)\]", headers)
        if not all((root / loader).exists() for loader in loaders):
            raise Failure(f"{root} has no /{loaders[0]}: is the program built for {target.name}?")
        # glibc loads libgcc_s by itself, to unwind.
        names = re.findall(r"\(NEEDED\).*\[(.*)\]", headers) + ["libgcc_s.so.1"]
        paths = [f"{folder}/{name}" for name in names if name not in given for folder in folders]
        for path in paths + loaders:
            if path not in found and (root / path).exists():
                found[path] = root / path
                unread.append(root / path)
    return found
