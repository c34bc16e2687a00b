"""Packs programs into an initramfs and boots it."""
import os
import stat
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .console import receive
from .host import Failure, run
from .kernels import kernel
from .targets import Target
from .toolchains import compiler, libraries

DEVICES = {"console": (5, 1), "null": (1, 3), "zero": (1, 5)}


@dataclass(frozen=True)
class Job:
    """One run of /app/`program`, which leaves `name`.core."""
    name: str
    program: str
    arguments: list[str]


@dataclass(frozen=True)
class Boot:
    cpu: str | None = None
    kernel_arguments: str = ""
    coredump_filter: str | None = None
    wait: int = 20
    timeout: int = 300


def initramfs(files: dict[str, bytes]) -> bytes:
    """A cpio archive. The cpio tool would need root to make the device nodes."""
    archive = bytearray()

    def add(path: str, mode: int, data: bytes = b"", device: tuple[int, int] = (0, 0)) -> None:
        name = os.fsencode(path) + b"\0"
        fields = (len(archive) + 1, mode, 0, 0, 1, 0, len(data), 0, 0, *device, len(name), 0)
        for part in (b"070701" + b"".join(b"%08x" % field for field in fields) + name, data):
            archive.extend(part + bytes(-len(part) % 4))

    folders = {str(parent) for path in files for parent in Path(path).parents[:-1]}
    for folder in sorted(folders | {"dev", "proc", "tmp"}):
        add(folder, stat.S_IFDIR | 0o755)
    for name, device in DEVICES.items():
        add(f"dev/{name}", stat.S_IFCHR | 0o666, device=device)
    for path, data in files.items():
        add(path, stat.S_IFREG | 0o755, data)
    add("TRAILER!!!", 0)
    return bytes(archive)


def guest_files(target: Target, work: Path, programs: list[Path],
                jobs: list[Job]) -> dict[str, bytes]:
    init = work / "init"
    # Not -static: a static init dies with SIGSEGV on Alpha.
    run(compiler(target), "-O2", "-s", "-D_FILE_OFFSET_BITS=64", "-o", init,
        Path(__file__).with_name("init.c"))
    paths = libraries(target, [init, *programs]) | {"init": init}
    paths |= {f"app/{program.name}": program for program in programs}
    job_list = "".join("\0".join([job.name, f"/app/{job.program}", *job.arguments, "\0"])
                       for job in jobs)
    return {name: path.read_bytes() for name, path in paths.items()} | {
        "jobs": os.fsencode(job_list)}


def qemu_command(target: Target, initrd: Path, boot: Boot) -> list[str]:
    cpu = boot.cpu or target.cpu
    arguments = f"console={target.console} quiet panic=-1 cryptomgr.notests CORE_WAIT={boot.wait}"
    if boot.coredump_filter:
        arguments += f" CORE_FILTER={boot.coredump_filter}"
    return ["timeout", "-k", "5", str(boot.timeout), f"qemu-system-{target.qemu}",
            "-M", target.machine, *(["-cpu", cpu] if cpu else []), "-m", str(target.megabytes),
            "-nic", "none", "-display", "none", "-vga", "none", "-monitor", "none",
            "-serial", "stdio", "-no-reboot", "-kernel", str(kernel(target)),
            "-initrd", str(initrd), "-append", f"{arguments} {boot.kernel_arguments}".strip()]


def make_cores(target: Target, folder: Path, programs: list[Path], jobs: list[Job],
               boot: Boot = Boot()) -> None:
    """Runs all the jobs in one boot, and leaves their cores and console.log in the folder."""
    if len({program.name for program in programs}) != len(programs):
        raise Failure("two programs have the same name")
    folder.mkdir(parents=True, exist_ok=True)
    cores = [folder / f"{job.name}.core" for job in jobs]
    for core in cores:
        core.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as work, open(folder / "console.log", "wb", 0) as log:
        initrd = Path(work, "initrd")
        initrd.write_bytes(initramfs(guest_files(target, Path(work), programs, jobs)))
        with subprocess.Popen(qemu_command(target, initrd, boot), stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as qemu:
            try:
                receive(iter(qemu.stdout or ()), log, folder, [job.name for job in jobs])
            finally:
                qemu.terminate()
    if missing := [core.name for core in cores if not core.exists()]:
        raise Failure(f"{target.name} gave no {', '.join(missing)}: see {folder}/console.log")
