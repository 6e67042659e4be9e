"""Finds a Chromium for the browser tests. Run as a program, it installs one if there is none."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

# The headless shell has no windows to draw, and takes half the time.
NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
MISSING = "no Chromium was found. Install one, or set REFUND_DESK_CHROMIUM to its path"


def find_chromium(playwright):
    if chosen := os.environ.get("REFUND_DESK_CHROMIUM"):
        return chosen if _runs(chosen) else None
    candidates = [*map(shutil.which, NAMES), MAC_CHROME, playwright.chromium.executable_path]
    return next((path for path in candidates if path and _runs(path)), None)


def install_if_missing():
    from playwright.sync_api import sync_playwright

    installers = [[[sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]]]
    if os.geteuid() == 0 and shutil.which("apt-get"):
        # First, because it also brings the libraries that Playwright's build would lack on a bare machine.
        update = ["apt-get", "update", "-qq"]
        install = ["apt-get", "install", "-qq", "-y", "--no-install-recommends", "fonts-liberation"]
        installers[:0] = [[update, [*install, "chromium-headless-shell"]], [[*install, "chromium"]]]
    with sync_playwright() as playwright:
        for commands in installers:
            if find_chromium(playwright) or os.environ.get("REFUND_DESK_CHROMIUM"):
                return
            for command in commands:
                print("Installing Chromium for the browser tests:", *command, flush=True)
                env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
                subprocess.run(command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=False)


def _runs(path):
    """Ubuntu's chromium-browser can be a stub that only asks for a snap."""
    try:
        return subprocess.run([Path(path), "--version"], capture_output=True, timeout=60).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


if __name__ == "__main__":
    install_if_missing()
