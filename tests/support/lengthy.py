"""Lengthy tests run only with --all, as in CI, or when their paths are named, so that a plain `make test` stays short.

What is left covers the ledger, approvals, the processors, the API, agents' tools and the pages that approve money.
"""

import pytest

# Beside those marked `lengthy`, tests that need one of these fixtures or begin with one of these paths.
FIXTURES = {"browser", "web", "worker"}
PATHS = (
    "tests/refunds/agent/drafters/",
    "tests/refunds/channels/",
    "tests/refunds/compliance/",
    "tests/refunds/connectors/",
    "tests/refunds/console/",
    "tests/refunds/finance/statements/",
    "tests/refunds/local/",
    "tests/refunds/notices/",
    "tests/refunds/operating/",
    "tests/released/",
    "tests/refunds/access/test_who_may_do_what.py::test_every_address_admits",
)
# These run all the same, unless they are marked.
EXCEPTIONS = (
    "tests/refunds/connectors/shopify/test_paying.py",
    "tests/refunds/connectors/woocommerce/test_plugin_keeps_the_books.py",
    "tests/refunds/console/hand_offs/test_hand_offs.py",
    "tests/refunds/console/proposing/test_refund_form.py",
    "tests/refunds/console/queue/test_bulk_approval.py",
    "tests/refunds/console/queue/test_review.py",
    "tests/refunds/console/queue/test_review_in_a_browser.py::test_sign_in_review_approve",
    "tests/refunds/console/switch/",
    "tests/refunds/operating/test_restore.py",
)


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the lengthy tests")


def pytest_configure(config):
    config.addinivalue_line("markers", "lengthy: takes long, and runs only with --all or when its path is named")


def pytest_collection_modifyitems(config, items):
    if not (config.getoption("--all") or config.args_source is pytest.Config.ArgsSource.ARGS):
        for item in filter(is_lengthy, items):
            item.add_marker(pytest.mark.skip(reason="lengthy: run it with --all"))


def is_lengthy(item):
    is_listed = item.nodeid.startswith(PATHS) or not FIXTURES.isdisjoint(item.fixturenames)
    return bool(item.get_closest_marker("lengthy")) or (is_listed and not item.nodeid.startswith(EXCEPTIONS))
