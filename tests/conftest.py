"""A test that cannot run must not look as if it had passed."""

import os

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        path, command = mark.args
        if not path.exists():
            pytest.fail(f"Not built yet: run `{command}` first, or only `make unit`.", False)


def optional(available, reason):
    """Skip a test whose tool or product a contributor may lack. CI has them all, so fails."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
