"""Needs Firefox and geckodriver on PATH."""

import base64
import shutil

import pytest
from selenium.webdriver import ActionChains, Firefox, FirefoxOptions, FirefoxService
from selenium.webdriver.support.wait import WebDriverWait

from sklearn_ice import ICEReport

INK = """return arguments[0].getContext("2d")
    .getImageData(0, 0, arguments[0].width, arguments[0].height).data.some(Boolean)"""


@pytest.fixture
def firefox():
    options, driver = FirefoxOptions(), shutil.which("geckodriver")
    options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox") or ""
    assert driver, "There is no geckodriver on PATH."
    options.add_argument("-headless")
    with Firefox(options, FirefoxService(driver)) as browser:
        browser.set_window_size(1300, 1000)
        yield browser


def test_firefox_draws_brushes_and_prints(firefox, fan, tmp_path):
    ICEReport.from_estimator(*fan, monotone={"x": 1}).write_html(path := tmp_path / "page.html")
    firefox.get(path.as_uri())
    wait, root = (
        WebDriverWait(firefox, 20),
        firefox.find_element("css selector", "body > div").shadow_root,
    )

    def first(selector):
        return wait.until(lambda _: root.find_elements("css selector", selector))[0]

    plot = first(".large .area")
    firefox.execute_script("arguments[0].scrollIntoView({block: 'center'})", plot)
    wait.until(lambda _: firefox.execute_script(INK, first(".large canvas")))

    drag = ActionChains(firefox).move_to_element_with_offset(plot, 300, -100).click_and_hold()
    drag.move_by_offset(-720, 200).release().perform()
    assert first(".selected h3").text == "20 rows selected"

    watch = """addEventListener("beforeprint", () => {
        window.printed = arguments[0].querySelectorAll(".failed-checks .y-tick").length;
    })"""
    firefox.execute_script(watch, first(".ice-report"))
    pdf = base64.b64decode(firefox.print_page())
    assert pdf.startswith(b"%PDF")
    assert firefox.execute_script("return window.printed") > 2
