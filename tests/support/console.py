"""Signed-in clients and browser pages, and the check that every page of the console must pass."""

import html
import os
import re
from functools import cache
from importlib.resources import files
from pathlib import Path

import pytest
from django.conf import settings
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.test import Client

from tests.support.world import PASSWORD

SCREENSHOTS = os.environ.get("REFUND_DESK_SCREENSHOTS")
WIDE, NARROW = {"width": 1440, "height": 900}, {"width": 375, "height": 800}
WCAG_22_AA = {"type": "tag", "values": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]}
RUN_AXE = """async (runOnly) => {
    const { violations } = await axe.run({ runOnly, preload: false, resultTypes: ["violations"] });
    return violations.flatMap((rule) => rule.nodes.map((node) => `${rule.id}: ${node.target} ${node.failureSummary}`));
}"""
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture
def client_for(database):
    """Django's test client, signed in as a member, though not freshly. Takes the client's options."""
    return _signed_in_client


@pytest.fixture
def visitor(database):
    return Client(SERVER_NAME="localhost")


@pytest.fixture
def web(database, services):
    """The address of a real web server on the test database."""
    services.start("web")
    return services.url


@pytest.fixture
def page_for(web, new_page):
    """Opens a path in a browser, signed in as a member, or signed out for None. `goto` then takes paths too."""

    def open_page(member, path=None, **options):
        page = new_page(**{"base_url": web, "viewport": WIDE, **options})
        page.problems = []
        page.on("pageerror", lambda error: page.problems.append(str(error)))
        page.on("console", lambda message: _note_problem(page, message))
        if member:
            name = settings.SESSION_COOKIE_NAME
            value = _signed_in_client(member).cookies[name].value
            page.context.add_cookies([{"name": name, "value": value, "url": web}])
        if path:
            page.goto(path)
        return page

    return open_page


def check_page(page, name):
    """No WCAG 2.2 AA violation in light or dark, no sideways scrolling, and no script or CSP error so far."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(_axe())
    size, problems = page.viewport_size, []
    # Only colours differ in the dark, and only sizes and scrolling regions on a narrow screen.
    for look, scheme, viewport, rules in [
        ("wide", "light", WIDE, WCAG_22_AA),
        ("dark", "dark", WIDE, ["color-contrast", "link-in-text-block"]),
        ("narrow", "light", NARROW, ["target-size", "scrollable-region-focusable", "link-name", "button-name"]),
    ]:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(viewport)
        if SCREENSHOTS:
            page.screenshot(path=Path(SCREENSHOTS) / f"{name}-{look}.png", full_page=True, caret="initial")
        problems += [f"{look}: {violation}" for violation in page.evaluate(RUN_AXE, rules)]
        if (extra := page.evaluate(OVERFLOW)) > 0:
            problems.append(f"{look}: the page is {extra} px too wide")
    page.set_viewport_size(size)
    problems += page.problems
    assert not problems, "\n".join([f"On {name}:", *problems])


def import_a_statement(page, account, path):
    """From the close."""
    page.get_by_role("link", name="Import a statement").click()
    page.get_by_label("Account", exact=True).select_option(label=account)
    page.get_by_label("File", exact=True).set_input_files(path)
    page.get_by_role("button", name="Check the file").click()
    page.get_by_role("button", name="Import the statement").click()
    page.get_by_text("Imported. New rows").wait_for()


def text_of(response):
    """A page's words, with no tags and single spaces."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.content.decode())).split())


def allow_typed_password(member):
    """The web server doesn't know the tests' quick password hash. Call this before opening the member's page."""
    member.user.password = _production_hash()
    member.user.save()


def _signed_in_client(member, **options):
    client = Client(**{"SERVER_NAME": "localhost", **options})
    client.force_login(member.user)
    return client


def _note_problem(page, message):
    # The browser also logs each refusal's status, which is no fault of the page.
    is_refusal = re.search(r"status of 4\d\d", message.text) and "/static/" not in message.location["url"]
    if message.type == "error" and not is_refusal:
        page.problems.append(message.text)


@cache
def _axe():
    return (files("axe_playwright_python") / "axe.min.js").read_text(encoding="utf-8") + "; undefined"


@cache
def _production_hash():
    hasher = PBKDF2PasswordHasher()
    return hasher.encode(PASSWORD, hasher.salt())
