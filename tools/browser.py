"""Chromium through Playwright, for the browser tests and the notebooks' still pictures."""

import os
import shutil

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-gpu",
]


def find_chromium(playwright) -> str | None:
    """$CHROMIUM, a system Chromium or Chrome, or the one from `playwright install chromium`."""
    names = [os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome"]
    found = (shutil.which(name) for name in [*names, playwright.chromium.executable_path])
    return next(filter(None, found), None)


def launch(playwright):
    path = find_chromium(playwright)
    if path is None:
        raise FileNotFoundError(
            "no Chromium found: install it, or run `playwright install chromium`"
        )
    return playwright.chromium.launch(executable_path=path, args=FLAGS)
