"""Rules that hold on every panel of some awkward pages: for axes, text, reach and findings."""

import re
from functools import cache
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from pypdf import PdfReader
from sklearn.ensemble import HistGradientBoostingRegressor

from sklearn_ice import ICEReport
from sklearn_ice import individual_conditional_expectation as ice

from .driving import enlarge, find, lines_of, number, tooltip

N = 900
rng = np.random.default_rng(0)
DISTRICTS = [
    f"{a}_{b}_Heights_of_the_Old_Town" for a in ("North", "South") for b in "ABCDEFGHIJKLMN"
]
SHOPS = [f"shop{i:02}x" for i in range(70)]
X = pd.DataFrame(
    {
        "Neighborhood_of_residence": pd.Categorical(rng.choice(DISTRICTS, N)),
        "shop": pd.Categorical(SHOPS + list(rng.choice(SHOPS[:9], N - 70))),
        "income": np.where(rng.random(N) < 0.1, np.nan, rng.lognormal(5, 0.9, N).round()),
        "debt": np.where(rng.random(N) < 0.7, 0, rng.lognormal(7, 1, N).round()),
        "rooms": rng.choice([1.0, 2.0], N),
        "opened": pd.Timestamp("2019-03-01") + pd.to_timedelta(rng.integers(0, 1500, N), "D"),
    },
    index=range(1, N + 1),
)
NUMBERS = ["income", "debt", "rooms"]


def truth(X):
    levels = X["Neighborhood_of_residence"].cat.codes / 9 + X["shop"].cat.codes % 5 / 3
    wealth = np.log1p(X["income"].fillna(20)) * X["rooms"] - (X["debt"] > 0)
    return levels + wealth + X["opened"].dt.year - 2019


Y = truth(X) + 3 * X["income"].isna() + rng.normal(0, 0.3, N)
PAIRS = [("income", "debt"), ("Neighborhood_of_residence", "income"), ("rooms", "opened")]


@cache
def report(name):
    if name == "steps":
        plain = X.drop(columns="opened")
        model = HistGradientBoostingRegressor(max_iter=30).fit(plain, Y)
        return ICEReport.from_estimator(model, plain, y=Y, subsample=200)
    if name == "stored":
        return ICEReport(ice(truth, X, y=Y, grid_resolution=9, subsample=200))
    if name == "no rows":
        return ICEReport.from_estimator(truth, X, list(X), y=Y, include_rows=False)
    options = {"y": Y, "ale": True, "grid_resolution": 9, "subsample": 200}
    return ICEReport.from_estimator(truth, X, [*X, *PAIRS], **options)


PAGES = ["lines", "steps", "stored", "no rows"]

# The texts that leave their panel, overlap another, or go on to a new line inside a word.
MISPLACED = """report => {
    const faults = [];
    for (const panel of report.querySelectorAll(".large, .card, .pair, .inspector, .finding")) {
        const frame = panel.getBoundingClientRect();
        const walker = document.createTreeWalker(panel, NodeFilter.SHOW_TEXT);
        const placed = [];
        for (let node; (node = walker.nextNode()); ) {
            if (!node.parentElement.checkVisibility()) continue;
            for (const { 0: word, index } of node.data.matchAll(/[\\p{L}\\p{N}]+/gu)) {
                const range = new Range();
                range.setStart(node, index);
                range.setEnd(node, index + word.length);
                const [box, ...rest] = range.getClientRects();
                if (!box) continue;
                if (rest.length) faults.push(`broken: ${word}`);
                const overhang = Math.max(frame.left - box.left, box.right - frame.right);
                if (overhang > 1) faults.push(`cut: ${word}`);
                const hit = placed.find(([, other]) =>
                    Math.min(box.right, other.right) - Math.max(box.left, other.left) > 1 &&
                    Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top) > 3);
                if (hit) faults.push(`overlap: ${word}, ${hit[0]}`);
                placed.push([word, box]);
            }
        }
    }
    return faults;
}"""


def features_of(page):
    return page.locator(".card .name").all_text_contents()


def settle(page):
    """Wait until the panels that are out of view have been drawn too."""
    for plot in page.locator(".plot").all():
        plot.locator(".tick").first.wait_for()


@pytest.mark.parametrize("name", PAGES[:3])
def test_every_row_has_a_place_and_no_tick_lies_outside_the_data(show, name):
    page = show(report(name))
    for feature in features_of(page):
        large = enlarge(page, feature)
        values = X[feature]
        if feature in NUMBERS:
            ticks = large.locator(".x-tick").all_text_contents()
            assert ("missing" in ticks) == values.hasnans
            ticks = [number(text.replace("k", "e3")) for text in ticks if text != "missing"]
            assert values.min() <= min(ticks) <= max(ticks) <= values.max()
            assert feature != "rooms" or sorted(ticks) == [1, 2]
            note = large.locator(".left-out").text_content()
            for count, side, end in re.findall(r"(\d+) (below|above) ([\d,.]*\d)", note):
                is_beyond = values < number(end) if side == "below" else values > number(end)
                assert int(count) == is_beyond.sum()
            assert feature == "rooms" or "above" in note
        elif feature != "opened":
            counts = large.locator(".level .count").all_text_contents()
            assert sum(map(number, counts)) == N
            assert len(counts) <= 30
        if large.locator(".switch").is_visible():
            page.check("[name=tails]")
            assert name == "stored" or not large.locator(".left-out").text_content()
            if feature == "shop":
                assert sorted(large.locator(".level-name").all_text_contents()) == SHOPS
            page.uncheck("[name=tails]")


@pytest.mark.parametrize("name", PAGES)
def test_the_outcome_of_missing_values_has_a_mark_that_a_finger_reads_from_afar(show, name):
    page = show(report(name), has_touch=True)
    large = enlarge(page, "income")
    expect(large.locator(".plot .mark.circle")).to_have_count(11)
    box = large.locator(".plot .mark.circle").last.bounding_box()
    page.touchscreen.tap(box["x"] + box["width"] / 2 - 12, box["y"] + box["height"] / 2)
    title, actual, _ = tooltip(page)
    assert title == f"income missing, {X['income'].isna().sum()} rows"
    assert number(actual.split()[1]) == pytest.approx(Y[X["income"].isna()].mean(), 1e-3)


@pytest.mark.parametrize("width", [360, 768, 1280, "paper"])
@pytest.mark.parametrize("name", ["lines", "no rows"])
def test_no_text_is_cut_overlaps_or_is_broken_inside_a_word(show, name, width):
    page = show(
        report(name), viewport={"width": 1280 if width == "paper" else width, "height": 900}
    )
    settle(page)
    if name == "lines":
        find(page, 3)
    for feature in ["Neighborhood_of_residence", "income", "opened"]:
        enlarge(page, feature)
        if width == "paper":
            page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.locator(".ice-report").evaluate(MISPLACED) == []
    assert width == "paper" or page.evaluate("document.documentElement.scrollWidth") == width


def test_misplaced_text_is_noticed(show):
    page = show(report("stored"))
    enlarge(page, "shop").locator(".side").evaluate("side => { side.style.width = '70px' }")
    page.locator(".large .across").evaluate("edge => { edge.style.width = '20px' }")
    faults = page.locator(".ice-report").evaluate(MISPLACED)
    assert {fault.split(":")[0] for fault in faults} >= {"broken", "overlap"}


def test_a_pdf_names_every_level_whole_or_counts_it(show):
    page = show(report("lines"))
    text = "".join(one.extract_text() for one in PdfReader(BytesIO(page.pdf())).pages)
    letters = re.sub(r"\s", "", text)
    assert all(district in letters for district in DISTRICTS)
    n_others = int(re.search(r"(\d+) other\s+levels", text)[1])
    assert sum(shop in letters for shop in SHOPS) + n_others == len(SHOPS)
    expect(page.locator(".pair .x-tick").filter(has_text="missing")).to_have_count(2)


def walk(page, along):
    """The readings from the first stop of the cursor's line to its last."""
    page.keyboard.press("Home")
    found = [tooltip(page)]
    while page.keyboard.press(along) or tooltip(page) != found[-1]:
        found.append(tooltip(page))
    return found


@pytest.mark.parametrize("feature", ["Neighborhood_of_residence", "income"])
def test_keys_reach_every_slot_of_every_line_in_the_legend(show, feature):
    page = show(report("lines"))
    large = enlarge(page, feature)
    legend = large.locator(".legend > :has(svg)").all_text_contents()
    headings = []
    for _ in legend:
        readings = walk(page, "ArrowRight" if feature == "income" else "ArrowDown")
        headings.append(readings[0][0])
        said = " ".join(line for reading in readings for line in reading)
        if feature != "income":
            assert all(district in said for district in DISTRICTS)
        elif "local effects" not in said:
            assert "missing" in said
        page.keyboard.press("Space")
    assert headings[0].startswith("Row at position")
    assert headings[1:3] == legend[1:3] == ["Accumulated local effects", "Average"]
    assert len(headings) == 5


@pytest.mark.parametrize("name", ["lines", "steps", "no rows"])
@pytest.mark.parametrize("feature", ["Neighborhood_of_residence", "debt"])
def test_the_mouse_reads_the_average_as_the_keys_do(show, name, feature):
    page = show(report(name))
    page.select_option("[name=centring]", "start")
    large = enlarge(page, feature)
    page.keyboard.press("Home")
    while tooltip(page)[0] != "Average":
        page.keyboard.press("Space")
    by_keys = walk(page, "ArrowRight" if feature == "debt" else "ArrowDown")
    points = large.locator(".plot .line").last.evaluate(
        """path => [0.13, 0.37, 0.62, 0.9].map(share => {
            const { x, y } = path.getPointAtLength(share * path.getTotalLength());
            const box = path.ownerSVGElement.getBoundingClientRect();
            return [box.x + x, box.y + y];
        })"""
    )
    by_mouse = [page.mouse.move(*point) or tooltip(page) for point in points]
    by_mouse = [reading for reading in by_mouse if reading[:1] == ["Average"]]
    assert by_mouse
    assert all(reading in by_keys for reading in by_mouse)


def test_a_finding_on_outcomes_selects_its_rows_on_the_predictions_own_axis(show):
    page = show(report("lines"))
    page.select_option("[name=centring]", "start")
    page.locator("[data-headline^='Along income']").click()
    expect(page.locator("[name=centring]")).to_have_value("none")
    expect(page.locator(".selected .aside").first).to_contain_text("drawn ones among")
    expect(page.locator(".large .plot .mark.circle")).to_have_count(11)


def scaled(*factors):
    return lambda X: np.column_stack([k * X["rooms"] + np.sqrt(X["debt"]) / 99 for k in factors])


@pytest.mark.parametrize("are_refits", [False, True])
def test_every_finding_under_every_output_shows_what_it_names(show, are_refits):
    models = [scaled(1 + i, 3 - i, 1) for i in range(8)]
    models = models if are_refits else {f"rival{i}": one for i, one in enumerate(models)}
    page = show(ICEReport.from_estimator(models, X[["rooms", "debt"]][:99], grid_resolution=4))
    for output in ["y0", "y1", "y2"]:
        page.select_option("[name=output]", label=output)
        links = page.locator("[data-finding]:visible").all()
        assert links
        for link in links[:1] + links[-3:]:
            headline = link.get_attribute("data-headline")
            assert re.findall(r"\by\d\b", headline) in ([output], [])
            link.click()
            assert page.locator(".large h3").text_content() in headline
            legend = page.locator(".large .legend")
            for rival in re.findall(r"rival\d", headline):
                expect(legend).to_contain_text(f"Average of {rival}")
            pens = "lines => [...new Set(lines.map(line => line.style.cssText))].sort()"
            drawn, listed = (
                x.locator(".line").evaluate_all(pens)
                for x in (page.locator(".large .area"), legend)
            )
            assert drawn == [pen for pen in listed if "--curve" not in pen]
            page.go_back()
            expect(link).to_be_focused()
            expect(link).to_be_in_viewport()


def test_a_faded_cell_of_a_pair_has_no_colour(show):
    rows = np.linspace(0, 1, 300)[:, None] + rng.normal(0, 0.01, (300, 2))
    page = show(ICEReport.from_estimator(lambda X: X.sum(axis=1), rows, [(0, 1)]))
    page.check("[name=fade]")
    alphas = page.locator(".pair canvas").evaluate(
        """canvas => [...new Set(canvas.getContext("2d")
            .getImageData(0, 0, canvas.width, canvas.height).data.filter((_, i) => i % 4 === 3))]"""
    )
    assert sorted(alphas) == [0, 255]
    expect(page.locator(".pair .legend")).to_contain_text("No row is near")


def test_the_finder_says_what_to_type_and_finds_what_the_page_shows(show):
    people = X[["debt"]].assign(customer_id=[f"C-{7000 + i}" for i in range(N)])
    page = show(ICEReport.from_estimator(lambda X: X["debt"], people))
    expect(page.locator(".finder label")).to_have_text("Find a row by its position, from 0")
    find(page, 17)
    expect(page.locator(".pinned h3")).to_have_text("Row at position 17")

    page = show(ICEReport.from_estimator(lambda X: X["debt"], people, include_identifiers=True))
    expect(page.locator(".finder label")).to_have_text("Find a row by its label or customer_id")
    for wanted in (17, "c-7016"):
        find(page, wanted)
        expect(page.locator(".pinned h3")).to_have_text("Row 17")


def test_every_flip_is_listed(show):
    rows = rng.random((50, 10))
    rows[0] = 0.5
    page = show(ICEReport.from_estimator(lambda X: X.sum(axis=1), rows, threshold=5.1))
    find(page, 0)
    assert len(lines_of(page.locator(".flips"))) == 10
