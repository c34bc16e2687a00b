"""What turns `triage --baseline` red, and what a bucket says of crashes that differ."""
import gzip
import json
import tarfile

import jsonschema
import pytest

from support.harness import ROOT, build, corewalk, crash

SOURCE = """int *volatile pointer;
__attribute__((noipa)) void store(int way)
{
    if (way == 1) *pointer = 1;
    pointer = (int *)0x12345678;
    *pointer = 2;
}
int main(int argc, char **argv) { store(argc); return 0; }
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """An out-of-tree build, with two crashes at one line of a function and one at another."""
    root = tmp_path_factory.mktemp("gate").resolve()
    for name in "src", "build", "cores":
        (root / name).mkdir()
    (root / "src" / "store.c").write_text(SOURCE)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root / "build")
        program = build("../src/store.c", root / "build", "-g")
    for name, arguments in ("a", []), ("b", []), ("c", ["wild"]):
        crash(root, program, *arguments).rename(root / "cores" / name)
    corewalk("triage", "--json", "-o", "known.json", "cores", cwd=root)
    return root


def gate(project, *arguments, status, **options):
    result = corewalk("triage", "--json", "--baseline", project / "known.json", *arguments,
                      status=status, **options)
    return json.loads(result.stdout)


@pytest.mark.parametrize("name, contents", [
    ("core", b""), ("core.4711", b""), ("core.server", b""), ("app.dmp", b""),
    ("core.app.1000.0f3a.4711.1700000000.zst", b""), ("core.1.gz", gzip.compress(b"", mtime=0)),
    ("core.2", bytes(4096)), ("core.3", b"<h1>Not found</h1>"), ("any", b"\x7fEL"),
    ("any", b"\x7fELF\2\1"),
], ids=lambda value: value if isinstance(value, str) else len(value))
def test_what_should_be_a_dump_fails_the_gate(project, tmp_path, name, contents):
    (tmp_path / name).write_bytes(contents)
    report = gate(project, project / "cores", tmp_path, status=1)
    assert [error["path"] for error in report["errors"]] == [str(tmp_path / name)]
    assert [bucket["new"] for bucket in report["buckets"]] == [False]
    corewalk("triage", tmp_path, status=0)


def test_an_empty_core_in_an_archive_fails_the_gate(project, tmp_path):
    with tarfile.open(tmp_path / "cores.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("core.7"))
    [error] = gate(project, tmp_path, status=1)["errors"]
    assert error["path"].endswith("cores.tar/core.7")


def test_other_files_do_not(project, tmp_path):
    for name in ".gitkeep", "core.py", "core.log", "core.4711.txt", "score", "stderr":
        (tmp_path / name).touch()
    (tmp_path / "core").symlink_to(project / "build" / "prog")
    assert gate(project, project / "cores", tmp_path, status=0)["errors"] == []


def test_a_quoted_path_in_a_list_is_read(project):
    report = gate(project, "-", input=f'"{project}/cores/a"\n', status=0)
    assert report["buckets"][0]["count"] == 1


def test_a_dump_that_run_could_not_keep_does_not_fail_the_gate(project, tmp_path):
    corewalk("run", "--keep", "kept", "--json", "-o", "run.json", "sh", "-c",
             f"rmdir kept; touch kept; {project}/build/prog", cwd=tmp_path, status=1)
    [error] = gate(project, "--merge", tmp_path / "run.json", status=0)["errors"]
    assert error["excused"] and "no dump was kept" in error["message"]
    assert 'errors="0"' in corewalk("triage", "--merge", "--format=junit",
                                    tmp_path / "run.json").stdout


def test_a_bucket_lists_each_cause_and_line(project):
    report = json.loads((project / "known.json").read_text())
    jsonschema.validate(report, json.loads((ROOT / "data" / "triage.schema.json").read_text()))
    [bucket] = report["buckets"]
    assert [(each["kind"], each["line"], each["count"], each["dump"])
            for each in bucket["variants"]] == [("null-pointer", 4, 2, "cores/a"),
                                                ("unmapped-address", 6, 1, "cores/c")]
    for form in "text", "markdown", "html", "junit":
        shown = corewalk("triage", "--merge", "--format", form, project / "known.json").stdout
        assert "2 x null-pointer at store.c:4" in shown
        assert "1 x unmapped-address at store.c:6" in shown


@pytest.mark.parametrize("source_is_here", [True, False])
def test_sarif_paths_have_no_dots(project, source_is_here):
    report = (project / "known.json").read_text()
    folder = "src" if source_is_here else "gone"
    text = corewalk("triage", "--merge", "--format=sarif", "-", cwd=project,
                    input=report.replace("src/store.c", f"{folder}/store.c")).stdout
    [result] = json.loads(text)["runs"][0]["results"]
    places = [location["physicalLocation"]
              for location in result["locations"] + result["relatedLocations"]]
    assert [(place["artifactLocation"]["uri"], place["region"]["startLine"])
            for place in places] == [(f"{folder}/store.c", line) for line in (4, 4, 6)]
    assert "../" not in text
