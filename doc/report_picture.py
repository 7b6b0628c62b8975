"""Take the README's picture of the report: `python -m doc.report_picture`. It needs Chromium."""

from io import BytesIO
from pathlib import Path

from PIL import Image

from doc.examples.plot_report import report
from tests.browser.chromium import chromium

# Keep to the two checks and the first row of small panels.
SHORTEN = """page => {
    const rest = ".topic:nth-of-type(n + 3), .card:nth-child(n + 5), .provenance, .lede, .notice";
    for (const part of page.querySelectorAll(rest)) part.style.display = "none";
    for (const heading of page.querySelectorAll("h2")) heading.style.margin = "16px 0 8px";
    page.style.paddingBlock = "28px";
}"""

with chromium() as browser:
    page = browser.new_page(viewport={"width": 1280, "height": 1300}, device_scale_factor=1.25)
    page.set_content(report.html())
    page.locator(".card").first.wait_for()
    page.locator(".ice-report").evaluate(SHORTEN)
    page.locator(".card button", has_text="Seniority").click()
    page.locator(".card .line").first.wait_for(state="attached")
    box = page.locator(".large .area").bounding_box()
    left, top, width, height = (box[side] for side in ("x", "y", "width", "height"))
    page.mouse.move(left + 0.6 * width, top + 0.02 * height)
    page.mouse.down()
    page.mouse.move(left + 0.7 * width, top + 0.3 * height)
    page.mouse.up()
    page.mouse.move(left + 0.62 * width, top + 0.16 * height)
    picture = Image.open(BytesIO(page.locator(".ice-report").screenshot())).convert("RGB")
picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2).save(
    Path(__file__).with_name("report.png"), optimize=True
)
