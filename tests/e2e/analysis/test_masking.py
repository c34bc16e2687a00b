"""What is made to be shared holds no secret and no memory, whatever it was made from."""
import json
import os
import shutil

import pytest

from support import privacy
from support.harness import build, corewalk, crash, trace
from support.privacy import VALUE, bundled, environment, runs_in, spilled

spill = privacy.spill
FORMATS = ["text", "json", "html", "markdown", "junit", "sarif", "folded"]
WAYS = ["throw", "throw-later", "assert-value", "smash", "pointer", "name"]


def example(*arguments):
    return json.loads(corewalk("triage", "--json", *arguments).stdout)["buckets"][0]["example"]


def later_forms(core):
    """The arguments that name the crash as a shrunk dump, a saved report and a stored crash."""
    folder = core.parent
    corewalk("shrink", core, "-o", folder / "small.dmp")
    (folder / "saved.json").write_text(corewalk("--json", core).stdout)
    with core.open("rb") as stream:
        said = corewalk("hook", "--store", folder / "store", "--pipe", 4194303, os.geteuid(),
                        os.getegid(), 6, 1700000000, 10 ** 12, 1, stdin=stream).stdout
    return [[folder / "small.dmp"], [folder / "saved.json"],
            [said.split()[0], "--store", folder / "store"]]


@pytest.mark.parametrize("way", WAYS)
def test_triage(spill, tmp_path, way):
    core = spilled(tmp_path, spill, way)
    corewalk("triage", "--json", "--no-mask", "-o", tmp_path / "plain.json", core)
    assert runs_in((tmp_path / "plain.json").read_text())
    assert (tmp_path / "plain.json").stat().st_mode & 0o777 == 0o600
    for name in FORMATS:
        for source in ([core], ["--merge", tmp_path / "plain.json"]):
            assert runs_in(corewalk("triage", "--format", name, *source).stdout) == []
    assert example(core)["signature"]["id"] == trace(core)["signature"]["id"]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("flags", [["--locals"], ["--json"]])
def test_run(spill, tmp_path, way, flags):
    (tmp_path / "later").write_text(VALUE)
    quiet = ["sh", "-c", 'exec "$@" 2>/dev/null', "sh"]
    result = corewalk("run", *flags, "--", *quiet, spill, way, cwd=tmp_path, status=1,
                      env=environment(SPILL="x") if "later" in way else environment())
    assert "crashed" in result.stdout + result.stderr
    assert runs_in(result.stdout + result.stderr) == []


@pytest.mark.parametrize("way", WAYS)
def test_bundle_and_list(spill, tmp_path, way):
    core = spilled(tmp_path, spill, way)
    for source in [[core], *later_forms(core)]:
        assert runs_in(bundled(tmp_path, *source).read_bytes()) == []
    assert runs_in(corewalk("list", "--json", "--store", tmp_path / "store").stdout) == []


def test_the_hooks_log(spill, tmp_path):
    with spilled(tmp_path, spill, "smash").open("rb") as core:
        said = corewalk("hook", "--store", tmp_path / "store", "--pipe", 4194303, os.geteuid(),
                        os.getegid(), 11, 1700000000, 10 ** 12, 1, stdin=core).stdout
    assert "(hidden), which spells text" in said and runs_in(said) == []


@pytest.mark.parametrize("variables, said, shown", [
    ({"DB_PASS": "hunter2"}, "bob/hunter2 was refused", "bob/*** was refused"),
    ({"URL": "pg://bob:pw12@db/x"}, "pw12 is wrong, pw123 too", "*** is wrong, pw123 too"),
    ({"QUEUE": "orders-eu-7"}, "no queue orders-eu-7 here", "no queue *** here"),
    ({"X": "a password for us"}, "password=tr0ub4dor&user=bob", None),
    ({"LANG": "C", "A": "true", "USE_TOKEN": "true", "N": "1", "GIT_AUTHOR_NAME": "Anna"},
     "1 true C Anna", "1 true C Anna"),
    ({}, "GET https://bob:tr0ub4dor@example.org/ gave 401",
     "GET https://bob:***@example.org/ gave 401"),
])
def test_the_message_stays_readable(spill, tmp_path, variables, said, shown):
    core = spilled(tmp_path, spill, "say", said, **variables)
    assert trace(core)["crash"]["message"] == f"std::runtime_error: {said}"
    for source in [[core], *later_forms(core)]:
        message = trace(bundled(tmp_path, *source))["crash"]["message"]
        assert message == f"std::runtime_error: {shown}" if shown else "tr0ub4dor" not in message
    assert example(core)["crash"]["message"] == trace(bundled(tmp_path, core))["crash"]["message"]


def test_long_values_that_tell_nothing_stay(spill, tmp_path):
    said = "no en_US.UTF-8 in /usr/local/share/locale"
    core = spilled(tmp_path, spill, "say", said, LANG="en_US.UTF-8", JOB="we cannot connect to it",
                   XDG_DATA_DIRS="/usr/local/share:/usr/share")
    assert example(core)["crash"]["message"] == f"std::runtime_error: {said}"
    core = spilled(tmp_path, spill, "throw", JOB="we cannot connect to it")
    assert example(core)["crash"]["message"].endswith(": cannot connect to ***, giving up")


def test_a_signature_that_ends_inside_a_value(spill, tmp_path):
    core = spilled(tmp_path, spill, "assert-value", SPILL=VALUE * 6)
    assert runs_in(trace(core)["signature"]["text"])
    assert runs_in(corewalk("triage", "--json", core).stdout) == []


def test_an_assertion_is_not_masked_for_a_value_that_it_names(spill, tmp_path):
    core = spilled(tmp_path, spill, "assert", MODE="production_ready")
    assert '(way == "production_ready")' in example(core)["signature"]["text"]


def test_a_report_without_the_list_loses_credentials_and_memory(spill, tmp_path):
    report = trace(spilled(tmp_path, spill, "pointer"))
    del report["private"]
    report["crash"]["message"] = "token=tr0ub4dor"
    (tmp_path / "old.json").write_text(json.dumps(report))
    data = bundled(tmp_path, tmp_path / "old.json").read_bytes()
    assert runs_in(data) == [] and b"tr0ub4dor" not in data
    assert b"does not show its environment" in data and b"no user name" not in data


@pytest.mark.parametrize("user", ["alicew", "wilhelmina"])
def test_a_bundle_names_no_user_or_host(spill, tmp_path, user):
    home = tmp_path / "data" / user
    (home / "node7").mkdir(parents=True)
    core = spilled(tmp_path, shutil.copy(spill, home / "node7"), "say", f"{user} may not",
                   HOME=f"{home}/", USER=user, HOSTNAME="node7.example.org")
    for source in [[core], *later_forms(core)]:
        data = bundled(tmp_path, *source).read_bytes()
        assert b"no user name" in data
        assert runs_in(data, user) == [] and runs_in(data, "node7") == []
        assert trace(tmp_path / "crash.tar")["process"]["exe"] == "~/HOST/prog"


def test_a_bundle_names_no_user_in_a_lambdas_type(tmp_path):
    (home := tmp_path / "home" / "wilhelmina").mkdir(parents=True)
    source = shutil.copy(privacy.SOURCES / "lambda.cc", home)
    core = crash(tmp_path, build(source, tmp_path, "-g", compiler="clang++"))
    assert "wilhelmina" in trace(core)["crash"]["pointer"]["type"]
    assert runs_in(bundled(tmp_path, core).read_bytes(), "wilhelmina") == []
    assert "lambda.cc" in trace(tmp_path / "crash.tar")["crash"]["pointer"]["type"]
