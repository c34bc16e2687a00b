"""Commands, the cache and Debian's archive, on the machine that runs qemu."""
import contextlib
import fcntl
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "make-core"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
PARALLEL = f"-j{os.cpu_count()}"


class Failure(Exception):
    """Something that the user is told in one message."""


def tell(message: str) -> None:
    print(f"make-core: {message}", file=sys.stderr)


def run(*command: str | Path, cwd: Path | None = None) -> str:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                            errors="replace", cwd=cwd, env=dict(os.environ, LC_ALL="C"))
    if result.returncode:
        output = result.stdout + result.stderr
        raise Failure(f"{shlex.join(map(str, command))} failed:\n{output[-3000:]}")
    return result.stdout


@contextlib.contextmanager
def workshop(name: str) -> Iterator[Path]:
    """A scratch folder in the cache, held by one process at a time for each name."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            yield Path(folder)


class Apt:
    """An apt whose whole state is in one folder, on the system's mirror."""

    def __init__(self, folder: Path, suite: str, architecture: str, kind: str = "deb") -> None:
        mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
        if not mirrors:
            raise Failure("apt knows no Debian mirror: run apt-get update")
        for name in ("lists/partial", "cache/archives/partial", "empty"):
            (folder / name).mkdir(parents=True)
        (folder / "status").touch()
        # Backports only add to their suite.
        (folder / "sources.list").write_text("".join(
            f"{kind} [arch={architecture} signed-by={KEYRING}] {mirrors[0]} {each} main\n"
            for each in {suite, suite.removesuffix("-backports")}))
        # The system's post-update hooks are about the system's lists, not these.
        (folder / "apt.conf").write_text("#clear APT::Update::Post-Invoke;\n"
                                         "#clear APT::Update::Post-Invoke-Success;\n")
        self.folder = folder
        self.options = [
            f"-oDir::State={folder}", f"-oDir::State::status={folder}/status",
            f"-oDir::Cache={folder}/cache", f"-oDir::Etc::SourceList={folder}/sources.list",
            f"-oDir::Etc::SourceParts={folder}/empty", f"-oAPT::Architecture={architecture}",
            f"-oAPT::Architectures={architecture}", f"-oAPT::Default-Release={suite}",
            "-c", f"{folder}/apt.conf"]
        self.run("apt-get", "--error-on=any", "update")

    def run(self, tool: str, *arguments: str) -> str:
        return run(tool, *self.options, *arguments, cwd=self.folder)

    def unpack(self, package: str, pattern: str) -> None:
        """Extracts the package's files that match into the folder."""
        self.run("apt-get", "download", package)
        run("sh", "-c", 'dpkg-deb --fsys-tarfile "$1" | tar -x --wildcards "$2"', "sh",
            next(self.folder.glob(f"{package}_*.deb")), pattern, cwd=self.folder)
