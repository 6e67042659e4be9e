"""Running a program in several processes, since one Python process uses one core."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import wait

# A worker's threads divide no further. A machine with more cores can run more workers and web servers.
MOST_PROCESSES = 4
# At Python's 700, what one request builds is looked over dozens of times before the request lets go of it.
_OBJECTS_PER_COLLECTION = 10_000


def fitting_the_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MOST_PROCESSES)


def run_in(processes: int, program: Callable[[], None]) -> None:
    """Call it with no thread running and no connection open. What is loaded by then is in memory only once.

    The processes live and die together, so whatever restarts one process restarts them all.
    """
    gc.freeze()  # Or each full collection would stall the process, and copy every shared page by writing to it.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    if processes == 1:
        program()
        return
    context = multiprocessing.get_context("fork")
    children = [context.Process(target=_as_child, args=[program]) for _ in range(processes)]
    for child in children:
        child.start()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    try:
        wait([child.sentinel for child in children])
        sys.exit("One of its processes ended, so the others were stopped too.")
    finally:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, signal.SIG_IGN)
        for child in children:
            child.terminate()
        for child in children:
            child.join()


def _as_child(program: Callable[[], None]) -> None:
    # A terminal's Ctrl-C would reach it directly too, and a second signal tells Celery to drop the work in hand.
    os.setpgrp()
    threading.Thread(target=_stop_with_parent, name="parent", daemon=True).start()
    program()


def _stop_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
