"""The widgets in a real JupyterLab."""

import os

import pytest
from playwright.sync_api import expect, sync_playwright

from tools.browser import find_chromium, launch
from tools.jupyter import LAPTOP, jupyterlab

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        if not find_chromium(playwright) and not os.environ.get("DELTAGRAD_NEEDS_BROWSER"):
            pytest.skip("no browser: install Chromium to test the widgets in JupyterLab")
        yield launch(playwright)


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    with jupyterlab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


@pytest.fixture
def page(browser, lab):
    page, trouble = browser.new_page(viewport=LAPTOP), []
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on("console", lambda line: line.type == "error" and trouble.append(line.text))
    local = (lab.url, "blob:", "data:")
    page.on("request", lambda request: request.url.startswith(local) or trouble.append(request.url))
    yield page
    seen = list(trouble)
    page.close()
    assert seen == []


def test_the_playground_trains_changes_and_recovers(lab, page):
    lab.run(
        page,
        "import deltagrad\npg = deltagrad.Playground()\npg",
        "print(pg.net.weights[0][0][0], pg.hidden)",
    )
    widget = page.locator(".dg-playground")
    error, epoch = widget.locator(".train-error"), widget.locator(".epoch")
    expect(epoch).to_have_text("0")
    assert widget.bounding_box()["height"] < 580
    assert widget.evaluate("e => e.scrollWidth <= e.clientWidth")
    start = float(error.inner_text())
    widget.get_by_role("button", name="Play").click()
    page.wait_for_function("document.querySelector('.dg .epoch').textContent > 150")
    widget.get_by_role("button", name="Pause").click()
    assert float(error.inner_text()) < start / 5

    widget.get_by_title("Add a unit to hidden layer 1").click()
    expect(widget.locator(".unit")).to_have_count(8)
    expect(epoch).to_have_text("0")
    before = error.inner_text()
    widget.get_by_label("Its value").fill("2.5")
    page.keyboard.press("Enter")
    expect(error).not_to_have_text(before)
    lab.run_cell(page, 1)
    expect(page.locator(".jp-OutputArea-output").last).to_contain_text("2.5 (5, 2)")

    widget.locator("[name=data]").select_option("blobs")
    expect(widget.locator(".unit")).to_have_count(10)
    widget.locator("[name=activation]").select_option("linear")
    widget.locator("[name=rate]").select_option("10")
    widget.get_by_role("button", name="Play").click()
    expect(widget.get_by_role("alert")).to_contain_text("diverged")
    widget.locator("[name=rate]").select_option("0.01")
    widget.get_by_role("button", name="Reset").click()
    expect(widget.locator(".message")).to_have_text("")
    widget.get_by_role("button", name="One epoch").click()
    expect(epoch).to_have_text("1")


def test_the_stepper_reaches_the_right_delta(lab, page):
    lab.run(page, "import deltagrad\ndeltagrad.Stepper(*deltagrad.han_kamber())")
    widget = page.locator(".dg-stepper")
    delta = widget.locator(".u6 text", has_text="δ = 0.131")
    widget.get_by_role("button", name="Next").click()
    expect(widget.locator(".title")).to_have_text("1. Outputs: unit 4")
    expect(delta).to_be_hidden()
    for _ in range(4):
        page.keyboard.press("ArrowRight")
    expect(widget.locator(".lines")).to_contain_text("= 0.1312")
    expect(widget.locator(".lit")).to_have_class("node u6 lit")
    expect(delta).to_be_visible()
    page.keyboard.press("ArrowLeft")
    expect(delta).to_be_hidden()
    assert widget.bounding_box()["height"] < 580
