"""The last commit's Debian package in a qemu guest, with real systemd-coredump and crashes."""
import base64
import dataclasses
import json
import re
import shutil
import zlib
from pathlib import Path

import pytest

from support.harness import CORPUS, build, functions, run
from support.hook import CRASHER, needs_root
from support.make_core.guest import Boot, qemu_command
from support.make_core.host import CACHE, workshop
from support.make_core.targets import SUITE, TARGETS

pytestmark = [pytest.mark.full, needs_root]

PACKAGES = ["systemd", "systemd-coredump", "dash", "coreutils", "base-files", "bsdutils",
            "util-linux", "mount"]
USERS = {"root": 0, "systemd-coredump": 998, "alice": 1001, "bob": 1002, "nobody": 65534}
SERVICE = """[Unit]
Requires=systemd-coredump.socket
After=systemd-coredump.socket
[Service]
ExecStart=/bin/sh /guest.sh
StandardOutput=journal+console
LimitCORE=infinity
"""


def debian_for(package):
    """A system with systemd, and with nothing for corewalk but what the package asks for."""
    depends = run("dpkg-deb", "--field", package, "Depends").stdout.split(",")
    wanted = ",".join(PACKAGES + [dependency.split()[0] for dependency in depends])
    root = CACHE / f"systemd-root-{zlib.crc32(wanted.encode()):08x}"
    with workshop("systemd") as work:
        if not root.exists():
            mirror = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian")
            run("mmdebstrap", "--variant=extract", f"--include={wanted}", SUITE, work / "root",
                mirror.stdout.split()[0], timeout=900)
            (work / "root").rename(root)
    return root


def furnish(root, package):
    run("cp", "-a", debian_for(package), root)
    run("dpkg-deb", "--extract", package, root)
    shutil.rmtree(root / "usr/share")
    (root / "init").symlink_to("lib/systemd/systemd")
    for folder in ("var/log/journal", "mnt"):
        (root / folder).mkdir(exist_ok=True)
    (root / "etc/passwd").write_text("".join(
        f"{name}:x:{uid}:{uid}::/:/bin/sh\n" for name, uid in USERS.items()))
    (root / "etc/group").write_text("".join(f"{name}:x:{uid}:\n" for name, uid in USERS.items()))
    (root / "etc/machine-id").write_text("0123456789abcdef0123456789abcdef\n")
    (root / "etc/systemd/system/test.service").write_text(SERVICE)
    shutil.copy(CORPUS / "hook" / "guest.sh", root)
    program = build(CRASHER, root / "usr/bin", "-g", name="crasher")
    shutil.copy(program, root / "root")
    Path(shutil.copy(program, f"{program}-set-uid")).chmod(0o4755)


@pytest.fixture(scope="module")
def told(packages, tmp_path_factory):
    """What guest.sh told, by name."""
    if run("dpkg", "--print-architecture").stdout.strip() != "amd64":
        pytest.skip("the guest is an x86-64 machine")
    folder = tmp_path_factory.mktemp("guest")
    furnish(folder / "root", next(packages.glob("corewalk_*.deb")))
    run("sh", "-c", "find . | cpio --quiet -o -H newc > ../initrd", cwd=folder / "root")
    boot = Boot(cpu="qemu64", timeout=1800,
                kernel_arguments="systemd.unit=test.service systemd.firstboot=off")
    target = dataclasses.replace(TARGETS["x86_64"], megabytes=1536)
    command = qemu_command(target, folder / "initrd", boot)
    run("sh", "-c", '"$@" < /dev/null > console.log', "sh", *command, "-serial", "file:results",
        cwd=folder, timeout=None)
    lines = (line.partition(" ") for line in (folder / "results").read_text().splitlines())
    return {name: base64.b64decode(text).decode() for name, _, text in lines}


def names(text):
    return functions(json.loads(text)["threads"][0])


def counts(text):
    """By the function that each bucket blames."""
    return {re.sub(r".* in (\w+).*", r"\1", bucket["signature"]): bucket["count"]
            for bucket in json.loads(text)["buckets"]}


def test_show_works_before_the_hook_is_enabled(told):
    assert "check_row" in names(told["unhooked"])
    assert "No such file" in told["no-store"]


def test_enabling_one_unit_catches_up(told):
    assert counts(told["caught-up"]) == {"check_row": 1}


@pytest.mark.parametrize("name, culprit", [
    ("bob", "share_row"), ("root", "store_row"), ("set-uid", "share_row"),
    ("in-journal", "check_row"), ("set-uid-in-journal", "share_row"), ("pipe", "check_row"),
    ("pipe-set-uid", "share_row"), ("pipe-container", "store_row")])
def test_each_crash_has_its_trace(told, name, culprit):
    found = names(told[name])
    assert found[found.index(culprit) + 1] == "main"
    assert json.loads(told[name])["dump"]["format"] == "elf-core"


def test_a_stored_crash_is_bundled_by_its_user(told):
    assert "it holds" in told["bundling"]
    assert names(told["bundle"]) == names(told["in-journal"])


def test_a_zero_limit_says_how_to_raise_it(told):
    assert "ulimit -c unlimited" in json.loads(told["zero-limit"])["warnings"][0]


def test_users_see_only_their_own(told):
    assert counts(told["list-1001"]) == counts(told["pipe-alice"]) == {"check_row": 1}
    assert counts(told["list-1002"]) == {"share_row": 1, "check_row": 1, "crasher": 1}
    assert told["log-for-alice"] == told["after-forgery"] == ""


def test_reports_are_logged(told):
    entries = [json.loads(line) for line in told["log"].splitlines()]
    assert len({entry["COREWALK_ID"] for entry in entries}) == 7
    assert re.search(r"division by zero.*\nsignature .*#0 +share_row", entries[1]["MESSAGE"], re.S)


def test_a_burst_is_counted_exactly(told):
    assert int(told["burst-logged"]) == 7 + 1 + 100  # the one is the forgery
    assert counts(told["burst"]) == {"check_row": 1, "store_row": 100}
    assert counts(told["pipe-burst"]) == {"store_row": 100}
    assert max(len(bucket["dumps"]) for bucket in json.loads(told["burst"])["buckets"]) == 4


def test_the_units_are_quiet(told):
    assert "corewalk" not in told["failed-units"]
    assert told["complaints"] == ""
