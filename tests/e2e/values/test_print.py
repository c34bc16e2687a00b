"""--print: its names, operators and errors, in trace, triage and run."""
import json
import os
import shutil

import pytest

from support.harness import CORPUS, build, corewalk, crash, run, trace

SOURCE = CORPUS / "values" / "globals.c"
SECRET = "hunter2-and-then-some"
TRUTH = {
    "order->next->lines[1].item": '"cake"', "(*order).next[0].lines[index_of_none]": None,
    "last.lines[GREEN]": '{.count = 2, .item = "cake"}', "shadowed": "3", "::shadowed": "1",
    "index": "1", "grid[1][2]": "6", "grid[1]": "{4, 5, 6}", "color": "GREEN", "(int)color": "1",
    "*&grid[0][1]": "2", "((struct order *) opaque)->lines[0].item": '"tea"',
    "(unsigned char)-1": "255", "&((struct line *)0)->item": "0x8", "query[1]": "'e'",
    "hidden->secret": "99", "copied": "13", "own_local": "11", "library_local": "12",
    "(int)errno": "34", "order->next->next->lines[0].count": "<unavailable>",
}


def flags_for(expressions):
    return [word for expression in expressions for word in ("--print", expression)]


def values(report):
    return {entry["expression"]: entry.get("value") for entry in report["values"]}


def build_program(folder, *flags):
    library = build(SOURCE, folder, *flags, "-DLIBRARY", "-shared", "-fPIC", name="libhidden.so")
    return build(SOURCE, folder, *flags, "-pthread", "-rdynamic", library)


@pytest.fixture(scope="module", name="core")
def fixture_core(tmp_path_factory):
    folder = tmp_path_factory.mktemp("print")
    return crash(folder, build_program(folder, "-g"), "select 1")


def test_locals_globals_and_thread_locals(core):
    assert values(trace(core, *flags_for(TRUTH), status=2)) == TRUTH


@pytest.mark.parametrize("flags", ["-g -gsplit-dwarf", "-gdwarf-4 -fdebug-types-section",
                                   "-g -flto"])
def test_other_layouts_of_dwarf(tmp_path, monkeypatch, flags):
    monkeypatch.chdir(tmp_path)
    core = crash(tmp_path, build_program(tmp_path, *flags.split()), "select 1")
    assert values(trace(core, *flags_for(TRUTH), status=2)) == TRUTH


def test_a_frame_and_a_thread_may_be_chosen(core):
    assert values(trace(core, "--frame", 1, "--print", "shadowed")) == {"shadowed": "2"}
    main = trace(core)["process"]["pid"]
    found = values(trace(core, "--thread", main, *flags_for(["own_local", "library_local"])))
    assert found == {"own_local": "1", "library_local": "1"}


@pytest.mark.parametrize("format_name", ["text", "markdown", "html"])
def test_every_format_shows_values_also_of_a_saved_report(core, tmp_path, format_name):
    saved = tmp_path / "report.json"
    saved.write_text(corewalk("--json", "--print", "grid[1]", core).stdout)
    assert "grid[1] = {4, 5, 6}  (int[3])" in corewalk("--format", format_name, saved).stdout


@pytest.mark.parametrize("expression, place, message", [
    ("order->", 7, "expected the name of a member"),
    ("grid[1", 6, "expected ']'"),
    ("index + 1", 6, "may follow a value"),
    ("abort()", 5, "cannot be called"),
    ("(" * 500 + "x", 128, "too long"),
    ("order->nxt->lines", 7, "struct order has no member named nxt"),
    ("grid[nothing]", 5, "no variable named nothing"),
    ("(struct none *)opaque", 1, "no type is named struct none"),
    ("*index", 0, "int is not a pointer"),
    ("*opaque", 0, "needs a cast"),
], ids=lambda value: str(value)[:20])
def test_an_error_points_at_its_place(core, expression, place, message):
    complaint, quoted, caret = corewalk("--print", expression, core, status=2).stderr.splitlines()
    assert message in complaint
    assert caret.index("^") - quoted.index(expression) == place


def test_a_stripped_program_needs_a_cast(tmp_path):
    core = crash(tmp_path, build_program(tmp_path, "-s"), "select 1")
    truth = {"(char *)query": '"select 1"', "(long)own_local": "11", "((int *)&grid)[4]": "5",
             "(int)library_local": "12"}
    assert values(trace(core, *flags_for(truth))) == truth
    assert "cast it" in corewalk("--print", "query", core, status=2).stderr


def test_triage_has_a_masked_value_for_each_crash(core, tmp_path):
    long_query = "select " + "a, " * 300 + "b"
    shutil.copy(core, tmp_path / "first")
    for name, query in ("second", f"login {SECRET}"), ("third", long_query):
        environment = {**os.environ, "DB_PASSWORD": SECRET}
        crash(tmp_path, core.with_name("prog"), query, env=environment).rename(tmp_path / name)
    dumps = [tmp_path / name for name in ("first", "second", "third")]

    def triage(*flags):
        return corewalk("triage", "--print", "query", *flags, *dumps).stdout

    bucket, = json.loads(triage("--json"))["buckets"]
    assert [entry["value"] for entry in bucket["values"]] == [
        '"select 1"', '"login ***"', f'"{long_query}"']
    assert 'query = "login ***"' in triage()
    unmasked = tmp_path / "unmasked.json"
    unmasked.write_text(triage("--json", "--no-mask"))
    assert SECRET in unmasked.read_text()
    assert SECRET not in corewalk("triage", "--merge", "--json", unmasked).stdout


def test_run_masks_values(core):
    environment = {**os.environ, "DB_PASSWORD": SECRET}
    output = corewalk("run", "--print", "query", "--", core.with_name("prog"), f"login {SECRET}",
                      env=environment, status=1).stderr
    assert 'query = "login ***"' in output


def test_a_compressed_core_gives_the_same_values(core, tmp_path):
    run("zstd", "-q", core, "-o", tmp_path / "core.zst")
    assert values(trace(tmp_path / "core.zst", *flags_for(TRUTH), status=2)) == TRUTH


@pytest.mark.parametrize("command", ["shrink", "bundle --full"])
def test_a_smaller_copy_keeps_the_locals(core, tmp_path, command):
    corewalk(*command.split(), core, "-o", tmp_path / "copy")
    truth = {"shadowed": "3", "index": "1"}
    assert values(trace(tmp_path / "copy", *flags_for(truth))) == truth


def test_a_thread_has_a_loaded_librarys_variables_once_it_uses_them(tmp_path):
    library = build(SOURCE, tmp_path, "-g", "-DLIBRARY", "-shared", "-fPIC", name="libhidden.so")
    source = tmp_path / "load.c"
    source.write_text("""#include <dlfcn.h>
        int main(int argc, char **argv) {
            void (*use)(void) = dlsym(dlopen(argv[1], RTLD_NOW), "open_hidden");
            if (argc > 2) use();
            return *(volatile int *)16;
        }""")
    program = build(source, tmp_path)
    for arguments, truth in (["use"], "12"), ([], "<unavailable>"):
        core = crash(tmp_path, program, library, *arguments)
        assert values(trace(core, "--print", "library_local")) == {"library_local": truth}
        core.unlink()


def test_a_thread_does_not_inherit_the_variables_of_an_unloaded_library(tmp_path):
    for name, value in ("old", 11), ("new", 22):
        (tmp_path / f"{name}.c").write_text(
            f"__thread int {name}; void use() {{ {name} = {value}; }}")
    libraries = [build(tmp_path / f"{name}.c", tmp_path, "-g", "-shared", "-fPIC",
                       name=f"lib{name}.so") for name in ("old", "new")]
    source = tmp_path / "reload.c"
    source.write_text("""#include <dlfcn.h>
        int main(int argc, char **argv) {
            void *library = dlopen(argv[1], RTLD_NOW);
            ((void (*)(void))dlsym(library, "use"))();
            dlclose(library);
            library = dlopen(argv[2], RTLD_NOW);
            if (argc > 3) ((void (*)(void))dlsym(library, "use"))();
            return *(volatile int *)16;
        }""")
    program = build(source, tmp_path)
    for arguments, truth in (["use"], "22"), ([], "<unavailable>"):
        core = crash(tmp_path, program, *libraries, *arguments)
        assert values(trace(core, "--print", "new")) == {"new": truth}
        core.unlink()


def test_a_container_that_was_not_dumped_is_no_error(tmp_path):
    source = tmp_path / "shop.cc"
    source.write_text("""#include <memory>
        #include <optional>
        #include <vector>
        struct Till { int cash = 5; };
        struct Shop {
            char before[1 << 16];
            std::unique_ptr<Till> till{new Till};
            std::optional<Till> spare{Till()};
            std::vector<int> prices{3, 4};
            char after[1 << 16];
        };
        int main() { Shop *shop = new Shop; return *(volatile int *)16; }""")
    core = crash(tmp_path, build(source, tmp_path, "-g", "-std=c++17", compiler="g++"))
    truth = {"shop->till->cash": "5", "*shop->till": "{.cash = 5}", "shop->spare->cash": "5",
             "shop->prices[1]": "4"}
    assert values(trace(core, *flags_for(truth))) == truth
    small = tmp_path / "small.dmp"
    corewalk("shrink", core, "-o", small)
    assert values(trace(small, *flags_for(truth))) == dict.fromkeys(truth, "<unavailable>")
