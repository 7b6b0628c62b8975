"""Use a report as a reader does: by what its axes and panels say."""

import csv
import re

import numpy as np

_TICKS = """ticks => ticks.map(tick => {
    const { x, y } = tick.ownerSVGElement.getBoundingClientRect();
    const value = Number(tick.textContent.replace("\\u2212", "-"));
    return [value, x + tick.x.baseVal[0].value, y + tick.y.baseVal[0].value];
})"""


def pixel(panel, x, y):
    """Where a point lies on the screen, read off the panel's ticks."""
    panel.scroll_into_view_if_needed()
    across, up = (np.array(panel.locator(f".{a}-tick").evaluate_all(_TICKS)) for a in "xy")
    across = across[:-1]  # the last label may be pushed in from the edge
    return tuple(
        float(np.polyval(np.polyfit(ticks[:, 0], ticks[:, column], 1), value))
        for ticks, column, value in [(across, 1, x), (up, 2, y)]
    )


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
    finder = page.get_by_label("Find a row by its label")
    finder.fill(str(label))
    finder.press("Enter")


def number(text):
    return float(text.replace("\N{MINUS SIGN}", "-").replace(",", ""))


def vertices(panel, line):
    """The points of a drawn line, in the units of the panel's y axis, from left to right."""
    ticks = panel.locator(".y-tick").evaluate_all(
        "ticks => ticks.map(tick => [tick.textContent, tick.y.baseVal[0].value])"
    )
    slope, level = np.polyfit([y for _, y in ticks], [number(text) for text, _ in ticks], 1)
    pixels = np.array(re.findall(r"[ML][-\d.]+,([-\d.]+)", line.get_attribute("d")), float)
    return level + slope * pixels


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
