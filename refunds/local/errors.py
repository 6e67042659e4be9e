class SetupError(Exception):
    """The desk cannot start or go on. The message is one sentence, fit to print with no traceback."""
