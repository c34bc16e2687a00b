"""Each target's kernel: Debian's where there is one, else a small one from Debian's source."""
import re
import shutil
from pathlib import Path

from .host import CACHE, PARALLEL, Apt, Failure, run, tell, workshop
from .targets import SUITE, BuiltKernel, DebianKernel, Target

SOURCE = "linux-source-6.1"
UNUSED_SOURCE = "drivers/gpu/drm drivers/net drivers/media drivers/staging drivers/scsi sound"
# What a kernel needs to run a threaded libc program and dump its core.
COMMON_OPTIONS = """EMBEDDED EXPERT MMU PRINTK BUG TTY SLUB BLK_DEV_INITRD BINFMT_ELF COREDUMP
    ELF_CORE CORE_DUMP_DEFAULT_ELF_HEADERS FUTEX PROC_FS PROC_SYSCTL SHMEM MULTIUSER POSIX_TIMERS
    COMPAT_32BIT_TIME ADVISE_SYSCALLS EPOLL EVENTFD RSEQ CC_OPTIMIZE_FOR_SIZE"""


def source_tree() -> Path:
    tree = CACHE / SOURCE
    with workshop("source") as work:
        if not tree.exists():
            Apt(work, SUITE, "amd64").unpack(SOURCE, "./usr/src/*.tar.xz")
            unused = [f"--exclude={SOURCE}/{name}/*.[ch]" for name in UNUSED_SOURCE.split()]
            run("tar", *unused, "-xf", f"usr/src/{SOURCE}.tar.xz", cwd=work)
            (work / SOURCE).rename(tree)
    return tree


def fetch(recipe: DebianKernel, work: Path, image: Path) -> None:
    apt = Apt(work, recipe.suite, recipe.architecture)
    package = re.search(r"Depends: (linux-image-\S+)",
                        apt.run("apt-cache", "depends", recipe.meta_package))
    if not package:
        raise Failure(f"{recipe.meta_package} depends on no kernel")
    tell(f"fetching {package[1]}")
    apt.unpack(package[1], "./boot/*")
    next(work.glob("boot/vmlinu*")).rename(image)


def build(target: Target, recipe: BuiltKernel, image: Path) -> None:
    tell(f"building a kernel for {target.name} (minutes, once)")
    work = CACHE / f"build-{target.name}"  # kept until it succeeds, so that it resumes
    work.mkdir(exist_ok=True)
    options = f"{COMMON_OPTIONS} {recipe.options}".split()
    (work / "mini.config").write_text("".join(f"CONFIG_{option}=y\n" for option in options))
    make = ["make", "-C", str(source_tree()), f"O={work}", f"ARCH={recipe.architecture}",
            f"CROSS_COMPILE={target.triplet}-", PARALLEL]
    run(*make, f"KCONFIG_ALLCONFIG={work}/mini.config", "allnoconfig")
    run(*make, Path(recipe.image).name)
    (work / recipe.image).rename(image)
    shutil.rmtree(work)


def kernel(target: Target) -> Path:
    image = CACHE / f"kernel-{target.name}"
    with workshop(target.name) as work:
        if image.exists():
            return image
        if isinstance(target.kernel, DebianKernel):
            fetch(target.kernel, work, image)
        else:
            build(target, target.kernel, image)
    return image
