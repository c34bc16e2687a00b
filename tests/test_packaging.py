"""The last commit, installed from a clone and from the Debian packages of its release archive."""
import re
import shutil

import pytest

from harness import ROOT, build, corewalk, crash, run
from install_support import SAMPLE, build_client

BUILD_SECONDS = 3600


def test_package_has_the_program_s_version():
    version = corewalk("--version").stdout.split()[1]
    assert (ROOT / "debian" / "changelog").read_text().startswith(f"corewalk ({version}) ")


def test_package_names_the_libraries_that_are_loaded_on_demand():
    sonames = {found for source in (ROOT / "src").rglob("*.c")
               for found in re.findall(r'"(lib\w+)\.so\.(\d+)", names', source.read_text())}
    stanza = (ROOT / "debian" / "control").read_text().split("Package: ")[1]
    needed = re.findall(r"[\w.+-]+", " ".join(re.findall("^Depends:.*", stanza, re.M)))
    assert sonames and {"".join(soname) for soname in sonames} <= set(needed)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A folder with what a clone installed and released. The clone itself is gone."""
    folder = tmp_path_factory.mktemp("release")
    clone = folder / "clone"
    run("git", "clone", ROOT.as_uri(), clone)
    run("meson", "setup", "build", cwd=clone)
    run("meson", "install", "-C", "build", "--destdir", folder / "root", cwd=clone,
        timeout=BUILD_SECONDS)
    # The package's build tests the archive.
    run("meson", "dist", "-C", "build", "--no-tests", "--formats", "gztar", cwd=clone)
    shutil.move(next(clone.glob("build/meson-dist/*.tar.gz")), folder / "release.tar.gz")
    shutil.rmtree(clone)
    return folder


@pytest.fixture(scope="module")
def packages(release, tmp_path_factory):
    """A folder with the Debian packages, and with their files under root/."""
    folder = tmp_path_factory.mktemp("debian")
    run("tar", "-xf", release / "release.tar.gz", cwd=folder)
    source, = folder.iterdir()
    run("dpkg-buildpackage", "--build=binary", "--no-sign", cwd=source, timeout=BUILD_SECONDS)
    shutil.rmtree(source)
    for package in folder.glob("*.deb"):
        run("dpkg-deb", "--extract", package, folder / "root")
    return folder


@pytest.mark.full
@pytest.mark.parametrize("origin", ["release", "packages"])
def test_installed(request, origin, tmp_path):
    root = request.getfixturevalue(origin) / "root"
    core = crash(tmp_path, build(SAMPLE, tmp_path, "-O2", "-g"))
    for program in next(root.rglob("bin/corewalk")), build_client(root):
        output = run(program, core, cwd=tmp_path).stdout
        assert re.search("null pointer.*store_row.*flush_rows.*store_table.*main", output, re.S)
    for name in ("man1/corewalk-trace.1*", "completions/corewalk", "zsh/*/_corewalk",
                 "doc/corewalk/library.md", "corewalk/triage.schema.json"):
        assert list(root.rglob(name)), name


@pytest.mark.full
def test_units_are_installed_but_not_enabled(packages):
    units = packages / "root" / "lib" / "systemd" / "system"
    assert "=/usr/bin/corewalk hook" in (units / "corewalk-hook.service").read_text()
    assert not list((packages / "root").rglob("*.wants"))

    script = run("dpkg-deb", "--info", next(packages.glob("corewalk_*.deb")), "postinst").stdout
    # debhelper's words for keeping up only what the administrator has enabled.
    assert "debian-installed 'corewalk-hook.path'" in script
    assert re.findall(r"systemctl --system (\S+)", script) == ["daemon-reload"]
