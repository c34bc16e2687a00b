"""Fixtures for the end-to-end tests. COREWALK names the program under test."""
import pytest


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow suite")


def pytest_configure(config):
    config.addinivalue_line("markers", "full: needs emulators or services; runs with --full")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        items[:] = [item for item in items if "full" not in item.keywords]


@pytest.fixture(autouse=True)
def private_environment(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("DEBUGINFOD_URLS", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
