"""Each format, read back by an independent parser, with names that try to break out of it."""
import html.parser
import json
import os
import re
import shutil
import urllib.parse
import xml.etree.ElementTree as ElementTree

import pytest

from support import bugs
from support.harness import ROOT, build, corewalk, crash, run

HOSTILE = ("<script>alert(1)</script><img src=x onerror=alert(1)>\"'&amp; ]]> ``` ` a\\|b | "
           "[link](http://x) *b* {0} ;\x1b[31m\u202e\n# heading\n```\n%s")
# As a reader should see it: the controls escaped, and nothing else changed.
SHOWN = (HOSTILE.replace("\x1b", "\\x1b").replace("\u202e", "\\xe2\\x80\\xae")
         .replace("\n", "\\n"))


@pytest.fixture(scope="module")
def hostile_core(tmp_path_factory):
    """A real crash in which the function, the source file, the program and the dump are hostile."""
    folder = tmp_path_factory.mktemp("hostile")
    (folder / "a.c").write_text(f"#include <assert.h>\n#line 1 {json.dumps(HOSTILE[:40])}\n"
                                "void victim(int n) { assert(n < 0 && \"<b>`|&\"); }\n"
                                "int main(int n, char **v) { victim(n); }\n")
    program = build(folder / "a.c", folder, name="<i>`&\"\x1b|")
    run("objcopy", "--redefine-sym", f"victim={HOSTILE}", program)
    name = HOSTILE.replace("/", "").encode() + b"\xff"
    (folder / "dumps").mkdir()
    return crash(folder, program).rename(folder / "dumps" / os.fsdecode(name))


def poison(value):
    if isinstance(value, list):
        return [poison(item) for item in value]
    if not isinstance(value, dict):
        return value
    texts = {"id", "signature", "text", "function", "file", "module", "name", "path", "exe",
             "summary", "message", "names", "build_id", "signal_name"}
    return {key: HOSTILE if key in texts and isinstance(item, str) else poison(item)
            for key, item in value.items()}


@pytest.fixture(scope="module")
def hostile_report(hostile_core):
    """A triage report with every text replaced."""
    report = poison(bugs.triage("--no-cache", hostile_core))
    report["buckets"][0]["dumps"] = report["not_crashed"] = [HOSTILE]
    report["errors"] = [{"path": HOSTILE, "message": HOSTILE}]
    report["vanished"] = [{"id": HOSTILE + "2", "signature": HOSTILE, "count": 1}]
    report["buckets"][0]["new"] = True
    path = hostile_core.parent.parent / "hostile.json"
    path.write_text(json.dumps(report))
    return path


@pytest.fixture(scope="module")
def plain_report(tmp_path_factory):
    """Twelve buckets of two crashes, all but one of them new."""
    folder = tmp_path_factory.mktemp("plain")
    crashes = bugs.plain_crashes()
    environment = bugs.bug_corpus.environment(folder)
    corewalk("triage", "--json", "-o", folder / "known", crashes[0].core, env=environment)
    corewalk("triage", "--json", "-o", folder / "report", "--baseline", folder / "known",
             *(crash.core for crash in crashes), status=1, env=environment)
    return folder / "report"


def render(report, form, **options):
    return corewalk("triage", "--merge", "--format", form, report, **options).stdout


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def from_markdown(text):
    return Page(run("cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough",
                    input=text).stdout)


def check_inert(page, scripts=0):
    assert not {"img", "a", "em", "i"} & set(page.tags)
    assert page.tags.count("script") == scripts
    assert not {"onerror", "src", "href"} & page.attributes


@pytest.mark.parametrize("form", ["text", "json", "markdown", "html", "junit", "sarif", "folded"])
def test_no_format_lets_controls_or_bad_bytes_through(hostile_core, hostile_report, form):
    for output in (render(hostile_report, form),
                   corewalk("triage", "--no-cache", "--format", form, hostile_core.parent).stdout):
        assert "alert(1)" in output
        assert not re.search("[\x00-\x09\x0b-\x1f\udc80-\udcff]", output)


def test_text(plain_report):
    lines = render(plain_report, "text").splitlines()
    assert lines[0] == "24 crashes in 12 buckets, 11 new"
    assert sum("  NEW  " in line for line in lines) == 11
    assert any("an assertion failed (SIGABRT) at checks.c:" in line for line in lines)


def test_junit(plain_report, hostile_report, tmp_path):
    suite = ElementTree.fromstring(render(plain_report, "junit"))[0]
    counts = [len(suite.findall(f"testcase{child}")) for child in ("", "/failure", "/skipped")]
    assert counts == [int(suite.get(key)) for key in ("tests", "failures", "skipped")]
    assert counts == [12, 11, 1]

    suite = ElementTree.fromstring(render(hostile_report, "junit"))[0]
    assert [case.get("name") for case in suite] == [SHOWN, SHOWN]
    assert suite.find("testcase/error").get("message") == SHOWN

    empty = ElementTree.fromstring(corewalk("triage", "--format=junit", tmp_path).stdout)[0]
    assert (empty.get("tests"), empty.get("failures"), len(empty)) == ("1", "0", 1)


def test_sarif_points_into_the_checkout(plain_report):
    log = json.loads(render(plain_report, "sarif", cwd=ROOT))
    results = log["runs"][0]["results"]
    assert log["version"] == "2.1.0"
    assert sorted(result["baselineState"] for result in results) == ["new"] * 11 + ["unchanged"]
    assert ({result["ruleId"] for result in results} ==
            {rule["id"] for rule in log["runs"][0]["tool"]["driver"]["rules"]})
    place = next(result["locations"][0]["physicalLocation"] for result in results
                 if "height > 0" in result["message"]["text"])
    assert place["artifactLocation"]["uri"] == "tests/corpus/bugs/checks.c"
    lines = (ROOT / place["artifactLocation"]["uri"]).read_text().splitlines()
    assert lines[place["region"]["startLine"] - 1].strip() == "assert(height > 0);"


def test_sarif_escapes_paths_and_links(hostile_report):
    result = json.loads(render(hostile_report, "sarif"))["runs"][0]["results"][0]
    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert re.fullmatch(r"[\w%/.~-]+", uri)
    assert urllib.parse.unquote(uri) == HOSTILE.replace("//", "/")  # as a path is normalised
    assert "\\[link\\](http://x)" in result["message"]["text"]


def test_folded(plain_report, hostile_core):
    stacks = [line.rpartition(" ") for line in render(plain_report, "folded").splitlines()]
    assert sum(int(count) for _, _, count in stacks) == 24
    assert any(names.endswith(";huge_image;load_image;xmalloc;die") for names, _, _ in stacks)
    [line] = corewalk("triage", "--no-cache", "--format=folded", hostile_core).stdout.splitlines()
    assert line.endswith(f";main;{SHOWN.replace(';', ':')} 1")


def test_markdown(plain_report, hostile_report):
    assert from_markdown(render(plain_report, "markdown")).tags.count("tr") == 1 + 12
    page = from_markdown(render(hostile_report, "markdown"))
    check_inert(page)
    assert (page.tags.count("td"), page.tags.count("h1"), page.tags.count("h3")) == (4, 0, 3)
    assert f"\n{SHOWN}\n" in page.text


def test_html(hostile_report):
    page = Page(render(hostile_report, "html"))
    check_inert(page, scripts=1)
    assert SHOWN in page.text


@pytest.mark.parametrize("form, parse", [("markdown", from_markdown), ("html", Page)])
def test_one_report(hostile_core, form, parse):
    page = parse(corewalk("--format", form, "--explain", hostile_core).stdout)
    check_inert(page)
    for text in (SHOWN, "an assertion failed", "Assertion `n < 0 && \"<b>`|&\"' failed", "main"):
        assert text in page.text


def browse(page, script, tmp_path):
    """Loads the page in Chromium, runs the script in it, and returns the script's value."""
    browser = shutil.which("chromium") or pytest.skip("chromium is not installed")
    probe = f"<script>document.title = encodeURIComponent(JSON.stringify((() => {{{script}}})()))"
    (tmp_path / "page.html").write_text(f"{page}{probe}</script>")
    dom = run(browser, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
              "--disable-background-networking", "--disable-component-update", "--disable-sync",
              f"--user-data-dir={tmp_path}/profile", *(["--no-sandbox"] * (os.geteuid() == 0)),
              "--dump-dom", (tmp_path / "page.html").as_uri()).stdout
    return json.loads(urllib.parse.unquote(re.search("<title>(.*?)</title>", dom)[1]))


@pytest.mark.full
def test_the_page_filters_and_zooms_in_a_browser(plain_report, tmp_path):
    assert browse(render(plain_report, "html"), """
        const shown = () => document.querySelectorAll(".bucket:not([hidden])").length;
        const box = (name) => document.querySelector(`#flame button[title^="${name}:"]`);
        const seen = {all: shown(), main: box("main").title};
        filter.value = "XMALLOC abort";
        filter.dispatchEvent(new Event("input"));
        seen.filtered = shown();
        box("load_sound").click();
        seen.zoomed = [shown(), box("die").offsetWidth === flame.clientWidth];
        reset.click();
        document.getElementById("only-new").click();
        seen.fresh = shown();
        expand.click();
        seen.open = document.querySelectorAll(".bucket[open]").length;
        return seen;
    """, tmp_path) == {"all": 12, "main": "main: 12 crashes", "filtered": 2, "zoomed": [1, True],
                       "fresh": 11, "open": 12}


@pytest.mark.full
def test_hostile_names_stay_text_in_a_browser(hostile_report, tmp_path):
    assert browse(render(hostile_report, "html"), """
        return [document.images.length, document.scripts.length,
                document.querySelector(".signature").textContent,
                document.querySelector("#flame button").textContent];
    """, tmp_path) == [0, 2, SHOWN, SHOWN.split(";")[0]]


@pytest.mark.parametrize("form, fold", [("markdown", "... "), ("junit", "... "),
                                        ("html", '"fold">')])
def test_all_frames_leaves_no_fold(plain_report, form, fold):
    pattern = re.escape(fold) + r"\d+ (runtime|frames in)"
    assert re.search(pattern, render(plain_report, form))
    assert not re.search(pattern, corewalk("triage", "--merge", "--all-frames", "--format", form,
                                           plain_report).stdout)
