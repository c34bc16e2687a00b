"""Of functions that the linker folded into one, a frame names the one called, or is in doubt."""
import json

import pytest

from harness import corewalk, crash, run, trace
from symbols_support import address_of, compile_in, line_of, places


BUILDS = {"gold": "gcc -fno-ipa-icf -fno-ipa-ra", "lld": "clang-19"}


def link(folder, linker, *flags, compiler=None):
    return compile_in(folder, f"{compiler or BUILDS[linker]} -O2 -g -ffunction-sections "
                      f"-fuse-ld={linker} -Wl,--icf=all,--build-id {' '.join(flags)}", "folded.c")


@pytest.fixture(scope="module", params=BUILDS)
def program(request, tmp_path_factory):
    program = link(tmp_path_factory.mktemp("folded"), request.param)
    assert address_of(program, "set_width") == address_of(program, "set_height")
    return program


def reports(program, case, folder):
    """A report made with the symbols at hand, and one that got them later."""
    run("strip", "-o", folder / "stripped", program)
    core = crash(folder, folder / "stripped", case)
    later = corewalk("symbolize", "--json", "--exe", program, "-",
                     input=json.dumps(trace(core)))
    return [trace(core, "--exe", program), json.loads(later.stdout)]


def doubts(report):
    return [text for text in report["warnings"] if "the same code" in text]


@pytest.mark.parametrize("linker", BUILDS)
@pytest.mark.parametrize("scope", ["static", ""])
def test_the_line_belongs_to_the_name(tmp_path, linker, scope):
    program = link(tmp_path, linker, f"-DSCOPE={scope}")
    [(name, _, line)] = places(program, address_of(program, "set_height"))
    assert line == (line_of("folded.c", name) if linker == "lld" else None)


@pytest.mark.parametrize("name", ["set_width", "set_height"])
def test_the_call_site_decides(program, tmp_path, name):
    for report in reports(program, name, tmp_path):
        frame = report["threads"][0]["frames"][0]
        assert frame["function"] == name and not doubts(report)
        assert frame.get("line") in (None, line_of("folded.c", name))


@pytest.mark.parametrize("case", ["through-a-pointer", "resize_width", "resize_height"])
def test_no_call_site_of_its_own_leaves_a_doubt(program, tmp_path, case):
    for report in reports(program, case, tmp_path):
        [doubt] = doubts(report)
        assert "set_width" in doubt and "set_height" in doubt


@pytest.mark.parametrize("name", ["set_width", "set_height"])
def test_a_function_whose_symbol_was_dropped(tmp_path, name):
    program = link(tmp_path, "gold", compiler="clang-19")
    assert "set_width" not in run("nm", program).stdout
    for report in reports(program, name, tmp_path):
        assert report["threads"][0]["frames"][0]["function"] == name
