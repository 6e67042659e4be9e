"""Where a desk with private services keeps its data."""

import os
from pathlib import Path


def data_dir() -> Path:
    chosen = os.environ.get("REFUND_DESK_DATA_DIR")
    return Path(chosen).expanduser().resolve() if chosen else Path.home() / ".local" / "share" / "refund-desk"


def settings_file(folder: Path) -> Path:
    """The addresses and secrets that the desk made for itself, as KEY=value lines."""
    return folder / "desk.env"
