"""--locals never passes off what a variable's place happens to hold as its value."""
import platform

import pytest

from support import variables
from support.harness import CORPUS, build, crash
from support.symbols import need

UNSET, OUT_OF_SCOPE = variables.STALE
TRUTH = {
    "straight": {"changed": "2", "set": "11", "assigned_later": UNSET, "filled": "31",
                 "ratio": "0.5", "cells": "{0, 1, 2, 3}", "result": UNSET,
                 "declared_later": OUT_OF_SCOPE},
    "looping": {"carried": "41", "sum": "10", "round": "2", "fresh": UNSET},
    "jumping": {"stage": "2"},
}


@pytest.fixture(scope="module", params=["gcc -O0", "clang-19 -O0", "gcc -O0 -fomit-frame-pointer",
                                        "gcc -O0 -fno-plt", "gcc -O2", "clang-19 -O2"])
def built(request, tmp_path_factory):
    compiler, *flags = request.param.split()
    return flags, build(CORPUS / "locals" / "stale.c", tmp_path_factory.mktemp("stale"), "-g",
                        *flags, compiler=compiler)


@pytest.mark.parametrize("function", TRUTH)
def test_only_variables_that_were_set_have_values(built, tmp_path, function):
    flags, program = built
    found = variables.ours(crash(tmp_path, program, function))[function]
    if "-O0" in flags:
        assert found == TRUTH[function]
        return
    for name, value in found.items():
        # The optimiser may know a constant before the program would have stored it.
        early = {"declared_later": "13", "assigned_later": "12", "changed": "12", "result": "5",
                 "fresh": "5"}
        assert value == early.get(name) or variables.fits(value, TRUTH[function][name]), name


def test_an_argument_that_the_prologue_has_not_stored(tmp_path):
    program = build(CORPUS / "locals" / "stale.c", tmp_path, "-g", "-O0",
                    "-fno-stack-clash-protection", compiler="gcc")
    assert variables.ours(crash(tmp_path, program, "entering"))["entering"]["depth"] == UNSET


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program has x86-64 assembly")
@pytest.mark.parametrize("way, function, truth", [
    ("starving", "fail_if", {"condition": UNSET}),
    ("returning", "returning", {"kept": OUT_OF_SCOPE})])
def test_a_frame_pointer_that_is_the_callers(tmp_path, way, function, truth):
    program = build(CORPUS / "locals" / "stale.c", tmp_path, "-g", "-O0", compiler="clang-19")
    assert variables.ours(crash(tmp_path, program, way))[function] == truth


@pytest.mark.parametrize("compiler, source, function, flags", [
    ("g++", "stale.cc", "main", []), ("clang++-19", "stale.cc", "main", []),
    ("gfortran", "stale.f90", "host", ["-fno-backtrace"])])
def test_parts_of_an_object_that_a_callee_filled_are_set(tmp_path, compiler, source, function,
                                                         flags):
    need(compiler)
    program = build(CORPUS / "locals" / source, tmp_path, "-g", *flags, compiler=compiler)
    found = variables.ours(crash(tmp_path, program))[function]
    assert [found["first"], found["second"], found["third"]] == ["1", "2", "3"]
