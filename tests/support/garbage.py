"""Keeps Python's garbage collector from walking through every imported module and collected test again and again."""

import gc

gc.set_threshold(20_000)


def pytest_collection_finish():
    gc.collect()
    gc.freeze()
