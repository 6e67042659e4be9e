"""Fixtures for a real browser.

Playwright's synchronous API leaves its event loop marked as running in this thread. Django would take every later
query for one made from async code, and asyncio.run() would refuse to start. So the loop is marked as running only
during tests that use the browser.
"""

import asyncio
import os
from contextlib import contextmanager
from unittest import mock

import pytest

from tests.support.chromium import MISSING, find_chromium

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
TIMEOUT_MS = 30_000
LOOP = pytest.StashKey()


@pytest.fixture(scope="session")
def browser(request):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        path = find_chromium(playwright)
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(MISSING)
        chromium = playwright.chromium.launch(executable_path=path, args=FLAGS)
        loop = request.config.stash[LOOP] = asyncio.get_running_loop()
        yield chromium
        asyncio._set_running_loop(loop)
        chromium.close()
        del request.config.stash[LOOP]
    asyncio._set_running_loop(None)


@pytest.fixture
def new_page(browser):
    """Opens a page with its own cookies. Takes Playwright's context options, such as java_script_enabled=False."""
    contexts = []

    def open_page(**options):
        contexts.append(browser.new_context(**{"viewport": {"width": 1280, "height": 900}, **options}))
        contexts[-1].set_default_timeout(TIMEOUT_MS)
        return contexts[-1].new_page()

    yield open_page
    for context in contexts:
        context.close()


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    if "browser" not in getattr(item, "fixturenames", ()):
        return (yield)
    with _playwright_loop_running(item.config):
        return (yield)


def pytest_terminal_summary(terminalreporter):
    skipped = [report for report in terminalreporter.stats.get("skipped", []) if MISSING in str(report.longrepr)]
    if skipped:
        terminalreporter.section("BROWSER TESTS WERE SKIPPED", sep="!", red=True, bold=True)
        terminalreporter.line(f"{len(skipped)} did not run, because {MISSING}.", red=True, bold=True)


@contextmanager
def _playwright_loop_running(config):
    asyncio._set_running_loop(config.stash.get(LOOP, None))
    try:
        with mock.patch.dict(os.environ, DJANGO_ALLOW_ASYNC_UNSAFE="true"):
            yield
    finally:
        asyncio._set_running_loop(None)
