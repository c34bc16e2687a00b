"""Builds and crashes the programs of corpus/go."""
import os

from support import shared
from support.harness import CORPUS, ROOT, run

# COREWALK_GO names another release's go command.
GO = os.environ.get("COREWALK_GO", "go")


def go_build(folder, package, *flags, **variables):
    environment = {**os.environ, "GO111MODULE": "off", "GOFLAGS": "", "GOTOOLCHAIN": "local",
                   "GOCACHE": os.environ.get("GOCACHE", str(shared.root() / "gocache")),
                   "CGO_ENABLED": "0", **variables}
    run(GO, "build", "-o", folder / "prog", *flags, ".", cwd=CORPUS / "go" / package,
        env=environment, timeout=600)
    return folder / "prog"


def die(folder, program, way):
    """Returns the core and what Go printed."""
    result = run(ROOT / "scripts" / "dump-core", program, way, cwd=folder,
                 env={**os.environ, "GOTRACEBACK": "crash", "GOMAXPROCS": "4"})
    return folder / "core", result.stderr
