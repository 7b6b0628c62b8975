"""Use a report as a reader does: by what its axes and panels say."""

import csv
import re

import numpy as np

# Each tick's text, and where on the screen and in the plot's area it stands.
_TICKS = """ticks => ticks.map(tick => {
    const box = tick.closest(".plot").querySelector(".area").getBoundingClientRect();
    const share = Number.parseFloat(tick.style.getPropertyValue("--at")) / 100;
    const isAcross = tick.parentElement.classList.contains("across");
    const pixels = share * (isAcross ? box.width : box.height);
    return [tick.textContent, pixels + (isAcross ? box.x : box.y), pixels];
})"""


def _line_of(panel, axis, column):
    """The slope and the level that take a value to its pixel, from the ticks that are numbers."""
    ticks = panel.locator(f".{axis}-tick").evaluate_all(_TICKS)
    ticks = [tick for tick in ticks if tick[0] != "missing"]
    return np.polyfit([number(tick[0]) for tick in ticks], [tick[column] for tick in ticks], 1)


def pixel(panel, x, y):
    """Where a point lies on the screen, read off the panel's ticks."""
    panel.scroll_into_view_if_needed()
    return tuple(float(np.polyval(_line_of(panel, a, 1), value)) for a, value in zip("xy", (x, y)))


def tooltip(page):
    return page.locator(".tooltip:visible p").all_text_contents()


def card(page, name):
    return page.locator(".card").filter(has=page.get_by_text(name, exact=True))


def enlarge(page, name):
    card(page, name).get_by_role("button").click()
    return page.locator(".large")


def drag(panel, start, end):
    mouse, ends = panel.page.mouse, [pixel(panel, *point) for point in (start, end)]
    mouse.move(*ends[0])
    mouse.down()
    mouse.move(*ends[1], steps=2)
    mouse.up()


def downloaded(page):
    """The lines of the selection's CSV file."""
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def selected(page):
    return [int(line[0]) for line in downloaded(page)[1:]]


def find(page, label):
    finder = page.get_by_label("Find a row by its")
    finder.fill(str(label))
    finder.press("Enter")


def number(text):
    return float(text.replace("\N{MINUS SIGN}", "-").replace(",", ""))


def vertices(panel, line):
    """The points of a drawn line, in the units of the panel's y axis, from left to right."""
    slope, level = _line_of(panel, "y", 2)
    pixels = np.array(re.findall(r"[ML][-\d.]+,([-\d.]+)", line.get_attribute("d")), float)
    return (pixels - level) / slope


def lines_of(table):
    return table.locator("tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )


def ink(canvas):
    """The sum of a canvas's opacities."""
    return canvas.evaluate(
        """canvas => canvas.getContext("2d", { willReadFrequently: true })
            .getImageData(0, 0, canvas.width, canvas.height).data
            .reduce((sum, byte, i) => sum + (i % 4 === 3) * byte, 0)"""
    )
