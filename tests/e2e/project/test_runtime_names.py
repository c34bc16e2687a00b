"""scripts/check-layers keeps the names of runtimes out of generic code."""
import pytest

from support.harness import ROOT, run


def check(folder, path, text, status):
    (folder / path).parent.mkdir(parents=True)
    (folder / path).write_text(text + "\n")
    return run(ROOT / "scripts" / "check-layers", folder, status=status).stdout


@pytest.mark.parametrize("path, text, name", [
    ("analysis/a.c", "bool is_go;", "is_go"),
    ("analysis/a.c", "/* why */ CW_CRASH_RUST_PANIC", "CW_CRASH_RUST_PANIC"),
    ("analysis/a.c", '#include "runtimes/cxx/terminate.h"', "runtimes/cxx/terminate.h"),
    ("code/a.c", 'strcmp(name, "abort")', "abort"),
    ("code/a.c", """c == '"' ? "/*" : "__cxa_throw";""", "__cxa_throw"),
    ("unwinders/a.c", 'find("runtime.main")', "runtime.main"),
    ("symbols/a.c", "void read_musl(void);", "read_musl"),
    ("modules/discover/a.c", '"ld-musl-"', "ld-musl-"),
])
def test_generic_code_may_not_name_a_runtime(tmp_path, path, text, name):
    complaint = check(tmp_path, path, "/*\n * A comment.\n */\n" + text, status=1)
    assert complaint == f"{path}:4: only runtimes/ may name {name}\n"


@pytest.mark.parametrize("path, text", [
    ("runtimes/libc/a.c", 'bool is_musl = find("abort");'),
    ("analysis/a.c", '#include "runtimes/runtime.h"'),
    ("analysis/a.c", '/*\n * As in musl, with its "abort".\n */ bool goes_on, trust;'),
    ("analysis/a.c", 'conclude("the program called abort()");'),
    ("base/a.c", "pthread_join(thread, malloc(1));"),
    ("symbols/a.c", "case DW_LANG_Rust:"),
])
def test_what_is_allowed(tmp_path, path, text):
    assert check(tmp_path, path, text, status=0) == ""
