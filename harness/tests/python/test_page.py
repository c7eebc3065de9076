"""The HTML report in headless Chromium."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from conftest import ROOT
from selenium.webdriver import Chrome, ChromeOptions, ChromeService
from selenium.webdriver.common.by import By

SCREENSHOTS = ROOT / "target/screenshots"

# The text, colour and nearest opaque ground of every element that shows text of its own.
COLOURS = """
const channels = colour => colour.match(/[\\d.]+/g).map(Number);
const ground = element => {
  const colour = channels(getComputedStyle(element).backgroundColor);
  return colour[3] === 0 ? ground(element.parentElement) : colour;
};
const hasText = element => [...element.childNodes].some(node => node.nodeType === 3 && node.data.trim());
return [...document.body.querySelectorAll("*")]
  .filter(element => element.checkVisibility() && hasText(element))
  .map(element => [element.textContent, channels(getComputedStyle(element).color), ground(element)]);
"""


def program(name: str) -> str:
    return shutil.which(name) or pytest.fail(f"{name} is missing: install Debian's chromium and chromium-driver")


@pytest.fixture(scope="module")
def browser() -> Iterator[Chrome]:
    options = ChromeOptions()
    options.binary_location = program("chromium")
    # Chromium's sandbox does not start as root. With no name resolved, the browser stays off the network.
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"performance": "ALL", "browser": "ALL"})
    with Chrome(options, ChromeService(program("chromedriver"))) as chrome:
        yield chrome


def resize(browser: Chrome, width: int) -> None:
    metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


@pytest.fixture
def page(browser: Chrome, merged_reports: Path, tmp_path: Path) -> Chrome:
    resize(browser, 1280)
    browser.get("about:blank")
    browser.get_log("performance")
    browser.get(shutil.copy(merged_reports / "html", tmp_path / "report.html").as_uri())
    return browser


def open_panels(page: Chrome) -> list[str]:
    return [panel.text for panel in page.find_elements(By.CLASS_NAME, "panel") if panel.is_displayed()]


def click(page: Chrome, row: str) -> str:
    """Clicks the row's cell, and gives the text that opens."""
    page.find_element(By.XPATH, f"//tr[th='{row}']//a").click()
    [text] = open_panels(page)
    assert f"{row} on 1.34" in text
    return text


def luminance(colour: list[float]) -> float:
    """As WCAG defines it."""
    linear = [
        part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in (c / 255 for c in colour)
    ]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def test_a_failed_scenario_opens_its_diff_and_its_calls(page: Chrome) -> None:
    assert open_panels(page) == []
    _, heading, calls = click(page, "hook").partition("Webhook calls")
    assert heading and "called hook.example.com (review v1)" in calls
    for element, text in [("del", "accepted, 201 Created"), ("ins", "rejected, 403 Forbidden")]:
        assert any(text in line.text for line in page.find_elements(By.CSS_SELECTOR, f":target {element}"))
    page.find_element(By.CSS_SELECTOR, ":target .close").click()
    assert open_panels(page) == []


def test_a_chart_opens_its_findings(page: Chrome) -> None:
    text = click(page, "app/helm3")
    for part in ("api-not-served", "does not serve policy/v1beta1", "templates/budget.yaml:1", "duplicate-key"):
        assert part in text


def test_a_row_shows_its_message_and_only_errors_start_open(page: Chrome) -> None:
    rows = {row.find_element(By.TAG_NAME, "code").text: row for row in page.find_elements(By.CSS_SELECTOR, "main details")}
    error, warning = rows["api-not-served"], rows["duplicate-key"]
    assert (error.get_property("open"), warning.get_property("open")) == (True, False)
    assert "apiVersion: policy/v1beta1" in error.text and "helm template" in error.text
    assert "twice" in warning.find_element(By.TAG_NAME, "summary").text


def test_coverage_is_drawn(page: Chrome, merged_reports: Path) -> None:
    [chart] = json.loads((merged_reports / "json").read_bytes())["gate"]["charts"]
    meter, templates = page.find_element(By.TAG_NAME, "meter"), chart["coverage"]["templates"]
    assert meter.is_displayed()
    assert [meter.get_property("value"), meter.get_property("max")] == [templates["rendered"], templates["total"]]


def test_another_cell_replaces_the_open_one(page: Chrome) -> None:
    click(page, "hook")
    assert "it requires containers" in click(page, "needs-containers")


def test_a_panel_hides_nothing_in_a_wide_window(page: Chrome) -> None:
    click(page, "hook")
    main, panel = (page.find_element(By.CSS_SELECTOR, selector).rect for selector in ("main", ":target"))
    assert main["x"] + main["width"] <= panel["x"]


@pytest.mark.parametrize("width", [360, 1280])
def test_nothing_overflows_the_window(page: Chrome, width: int) -> None:
    resize(page, width)
    click(page, "app/helm3")
    for selector in ("html", ":target"):
        element = page.find_element(By.CSS_SELECTOR, selector)
        assert element.get_property("scrollWidth") <= element.get_property("clientWidth")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_is_readable(page: Chrome, scheme: str) -> None:
    page.execute_cdp_cmd(
        "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
    )
    SCREENSHOTS.mkdir(parents=True, exist_ok=True)
    for row in ("hook", "app/helm3"):
        click(page, row)
        page.save_screenshot(SCREENSHOTS / f"{scheme}-{row.partition('/')[0]}.png")
        colours = page.execute_script(COLOURS)
        assert len(colours) > 20
        for text, colour, ground in colours:
            assert (luminance(ground) > 0.5) == (scheme == "light"), text
            darker, lighter = sorted([luminance(colour), luminance(ground)])
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, text


def test_the_page_has_no_script_and_asks_for_nothing(page: Chrome) -> None:
    address = page.current_url
    click(page, "hook")
    events = [json.loads(entry["message"])["message"] for entry in page.get_log("performance")]
    requests = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
    assert [request["request"]["url"] for request in requests] == [address]
    # What the page's own policy blocked would show here.
    assert page.get_log("browser") == []
    active = "//script | //*[@src or @*[starts-with(name(), 'on')] or @href[not(starts-with(., '#'))]]"
    assert page.find_elements(By.XPATH, active) == []
