"""Signatures of real crashes, and users' rules."""
import pytest

from support import bugs
from support.bugs import bug_corpus
from support.harness import corewalk, run, trace


@pytest.fixture
def core():
    """It aborts in die < xmalloc < load_image < huge_image."""
    return next(crash.core for crash in bugs.plain_crashes() if crash.bug == "huge_image")


def test_one_bucket_for_each_bug_across_builds():
    crashes = bugs.crashes(*bug_corpus.SIX_BUILDS)
    report = bugs.triage(*(crash.core for crash in crashes))
    found = {frozenset(bucket["dumps"]) for bucket in report["buckets"]}
    assert found == {frozenset(str(crash.core) for crash in crashes if crash.bug == bug)
                     for bug in bugs.SLICE}


@pytest.mark.full
def test_the_whole_corpus_meets_the_target(tmp_path):
    crashes = bug_corpus.make_crashes(tmp_path, bug_corpus.SIX_BUILDS)
    assert bug_corpus.score(crashes, bugs.triage(tmp_path / "cores")).f_measure >= 0.98


@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_stripped_programs_keep_their_bugs_apart(tmp_path, flags):
    build = bug_corpus.Build("gcc", "g++", " ".join(["-O1", "-s", *flags]))
    crashes = bug_corpus.make_crashes(tmp_path, {"stripped": build}, sources=["c"],
                                      only=["abort_tag", "abort_state", "strlen_user",
                                            "strlen_host"])
    report = bugs.triage(tmp_path / "cores")
    assert len(report["buckets"]) == len(crashes)
    assert all("bugs-c+0x" in bucket["signature"] for bucket in report["buckets"])


def test_flags_that_shorten_the_report_keep_the_signature(core):
    signature = trace(core)["signature"]
    assert signature["text"] == "abort in die < xmalloc < load_image < huge_image"
    for flags in (["--max-frames", "1"], ["--max-frames", "0"], ["--crashed"]):
        assert trace(*flags, core)["signature"] == signature


@pytest.mark.parametrize("rules, text", [
    ("skip function die xm?lloc", "abort in load_image < huge_image"),
    ("cut:out-of-memory function xmalloc", "out-of-memory in load_image < huge_image"),
    ("keep word die\rkeep function x*", "abort in die < xmalloc"),
    ("root function load_*", "abort in die < xmalloc"),
    ("skip file */checks.c\nkeep function huge_image", "abort in huge_image"),
    ("\ufeff# as saved on Windows\r\n\r\n  Skip\tfunction die  # why \r\nskip function xmalloc",
     "abort in load_image < huge_image"),
])
def test_users_rules(core, tmp_path, rules, text):
    (tmp_path / "rules").write_bytes(rules.encode())
    assert trace("--rules", tmp_path / "rules", core)["signature"]["text"] == text


def test_the_c_library_can_be_the_one_under_test(core, tmp_path):
    (tmp_path / "rules").write_text("keep function abort\n")
    text = trace("--rules", tmp_path / "rules", core)["signature"]["text"]
    assert text.startswith("abort in abort < die")


@pytest.mark.parametrize("command", ["trace", "triage"])
@pytest.mark.parametrize("rules, complaint", [
    ("\nignore function a", "rules:2: expected keep, helper"),
    ("\x1bskip function a", "rules:1: expected keep, helper"),
    ("skip a", "rules:1: expected function, bare"),
    ("skip function", "rules:1: expected a pattern"),
    ("skip:kind function a", "not 'skip:kind'"),
    ("s\0k\0", "not UTF-8 text"),
])
def test_bad_rules_are_refused(core, tmp_path, command, rules, complaint):
    (tmp_path / "rules").write_text(rules)
    assert complaint in corewalk(command, "--rules", tmp_path / "rules", core, status=2).stderr


def test_rules_cannot_come_from_a_pipe(core, tmp_path):
    run("mkfifo", tmp_path / "rules")
    assert "regular file" in corewalk("--rules", tmp_path / "rules", core, status=2).stderr


def test_explain_names_each_frame_and_rule(core, tmp_path):
    (tmp_path / "rules").write_text("\nskip function die\n")
    text = corewalk("--explain", "--rules", tmp_path / "rules", core).stdout
    assert 'abort: skipped, by "cut function abort" (built in)' in text
    assert f'die: skipped, by "skip function die" ({tmp_path}/rules:2)' in text
    assert 'xmalloc: used, but not counted, by "helper word xmalloc"' in text
    assert "load_image: used\n" in text
