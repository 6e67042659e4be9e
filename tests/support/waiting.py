import time


def wait_for(condition, *, seconds=60):
    """Return the first true value of condition(). The limit is generous, because the machine may be busy."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.05)
    return value
