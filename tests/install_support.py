"""What the tests of an installed corewalk share."""
import os

from harness import CORPUS, ROOT, build, run

SAMPLE = CORPUS / "sample" / "store.c"


def build_client(root, *extra_flags):
    """Builds a program against the libcorewalk that is under `root`, as if that were /."""
    package = next(root.rglob("corewalk.pc"))
    flags = run("pkg-config", "--cflags", "--libs", "corewalk", env={
        **os.environ, "PKG_CONFIG_LIBDIR": package.parent, "PKG_CONFIG_SYSROOT_DIR": root,
        "PKG_CONFIG_ALLOW_SYSTEM_CFLAGS": "1", "PKG_CONFIG_ALLOW_SYSTEM_LIBS": "1"}).stdout.split()
    return build(ROOT / "tests" / "library" / "client.c", root, *flags, *extra_flags, "-std=c99",
                 "-Wall", "-Wextra", "-pedantic", "-Werror", f"-Wl,-rpath,{package.parent.parent}")
