"""Frames a second that the default playground paints in JupyterLab, beside the screen's rate."""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from playwright.sync_api import sync_playwright

from tools.browser import launch
from tools.jupyter import LAPTOP, jupyterlab

# A refresh of the screen counts as a frame only if it shows a new epoch.
COUNT = """async (seconds) => {
  const counter = document.querySelector(".dg-playground .epoch");
  const [epochs, end] = [new Set(), performance.now() + 1000 * seconds];
  let refreshes = 0;
  for (; performance.now() < end; refreshes++) {
    await new Promise(requestAnimationFrame);
    epochs.add(counter.textContent);
  }
  return [epochs.size / seconds, refreshes / seconds];
}"""


def main():
    with (
        tempfile.TemporaryDirectory() as scratch,
        jupyterlab(Path(scratch)) as lab,
        sync_playwright() as playwright,
    ):
        page = launch(playwright).new_page(viewport=LAPTOP)
        lab.run(page, "import deltagrad\ndeltagrad.Playground()")
        page.locator("[name=play]").click()
        page.evaluate(COUNT, 1)
        frames, refreshes = page.evaluate(COUNT, 10)
        print(f"{frames:.0f} frames a second, of the screen's {refreshes:.0f}")


if __name__ == "__main__":
    main()
