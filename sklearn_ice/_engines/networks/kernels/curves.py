"""Take one stretch of one curve at a time through every layer, so that it stays in the cache."""

from typing import Any

import numpy as np

from sklearn_ice._engines.compiler import bare_kernel, kernel
from sklearn_ice._engines.networks.kernels.layout import DEPTH, TILE
from sklearn_ice._engines.networks.kernels.lines import (
    centre_line,
    follow,
    list_switches,
    weigh_product,
    write_product,
    write_sums,
)
from sklearn_ice._engines.networks.kernels.panels import (
    activate,
    add,
    add_product,
    add_size,
    lanes,
    leaky_relu,
    load,
    load_like,
    logistic,
    multiply,
    part,
    total,
    totals,
    zeros,
)
from sklearn_ice._engines.networks.kernels.program import LEAKY, NORMALISED
from sklearn_ice._engines.simd import item, put, store


@kernel
def fill(
    features: Any, weights: Any, bias: Any, program: Any, plan: Any, memory: Any, scores: Any
) -> None:
    """Add to `scores` (scores, rows, points in the plan's order).

    `weights` and `bias` are the first layers'.
    """
    for row in range(len(features)):
        _sum_others(features, row, weights, bias, plan.owners, memory)
        for place in range(len(plan.stretches)):
            _stretch(row, plan.stretches[place], program, plan, memory, scores)


@bare_kernel
def take_sigmoid(values: Any) -> None:
    """In place, on whole panels. Without AVX-512, NumPy takes one exponential at a time."""
    for panel in range(len(values) // lanes(values)):
        store(values, panel, logistic(load(values, panel)))


@part
def _stretch(row: int, stretch: Any, program: Any, plan: Any, memory: Any, scores: Any) -> None:
    n_points, work, weights = stretch.n_points, memory.work, program.weights
    n_scores, n_rows, width = scores.shape
    is_weighed = False  # whether the layer before has left this one's terms of the score
    for place in range(len(program.layers)):
        layer = program.layers[place]
        n_live = n_switches = -1
        is_on_line = stretch.line >= 0 and layer.entry >= 0
        if is_on_line:
            centre_line(layer, stretch, plan, memory)
            if layer.activation == LEAKY:
                n_live, n_switches = list_switches(layer, n_points, program.slopes, memory)
        if n_switches < 0:
            if is_on_line and layer.activation != LEAKY:
                write_sums(layer, n_points, memory)
            elif layer.entry >= 0:
                _enter(layer, row, stretch, plan, memory)
            if layer.activation == NORMALISED:
                _normalise(layer, n_points, program, work)
            elif layer.entry >= 0 or layer.activation != LEAKY:
                _activate(layer, n_points, program.settings, work)
            if layer.first_product < layer.end_product:
                n_live = _list_live(layer, n_points, memory)

        if layer.scored >= 0:
            for score in range(n_scores):
                if not is_weighed:
                    _weigh(layer, score, n_points, weights, memory)
                curve = (score * n_rows + row) * width
                _add_totals(curve + stretch.first, n_points, memory, scores)

        is_weighed = False
        for number in range(layer.first_product, layer.end_product):
            product = program.products[number]
            slope = load(program.slopes, product.panel) if product.is_last else add(zeros(work), 1)
            if n_switches >= 0:
                follow(product, n_live, n_switches, weights, memory)
                if product.scored >= 0:
                    weight = load(weights, product.scored)
                    weigh_product(n_points, slope, weight, is_weighed, memory)
                    is_weighed = True
                else:
                    write_product(product, n_points, slope, memory)
            elif product.twin >= 0:
                _scale(product, n_points, weights, slope, work)
            else:
                _multiply(product, n_points, n_live, weights, slope, memory)


@part
def _sum_others(features: Any, row: int, weights: Any, bias: Any, owners: Any, memory: Any) -> None:
    """Subtracting a sweep's own term from the total would lose the rest beside an outlier."""
    terms, others = memory.terms, memory.others
    n_terms, n_panels = len(terms), len(bias) // lanes(bias)
    for panel in range(n_terms * n_panels):
        store(terms, panel, zeros(terms))
    for feature in range(len(owners)):
        value, term = item(features, row * len(owners) + feature), item(owners, feature) * n_panels
        if value != 0:
            for panel in range(n_panels):
                weight = load(weights, feature * n_panels + panel)
                store(terms, term + panel, add_product(load(terms, term + panel), weight, value))
    for panel in range(n_panels):
        before, after = load(bias, panel), zeros(bias)
        for term in range(n_terms):
            at = term * n_panels + panel
            store(others, at, before)
            before = add(before, load(terms, at))
        for term in range(n_terms):
            at = (n_terms - 1 - term) * n_panels + panel
            store(others, at, add(load(others, at), after))
            after = add(after, load(terms, at))


@part
def _enter(layer: Any, row: int, stretch: Any, plan: Any, memory: Any) -> None:
    """A first layer's sums. They are added in double precision, where a large mean may cancel."""
    work = memory.work
    n_first = plan.added.shape[1] // lanes(work)
    for panel in range(layer.n_panels):
        others = load_like(memory.others, stretch.sweep * n_first + layer.entry + panel, work)
        for point in range(stretch.n_points):
            cell = row * plan.row_step + item(plan.order, stretch.first + point)
            added = load_like(plan.added, cell * n_first + layer.entry + panel, work)
            store(work, (layer.panel + panel) * DEPTH + point, add(others, added))


@part
def _activate(layer: Any, n_points: int, settings: Any, work: Any) -> None:
    kind = layer.activation
    for panel in range(layer.panel, layer.panel + layer.n_panels):
        setting = load(settings, panel)
        for at in range(panel * DEPTH, panel * DEPTH + n_points):
            store(work, at, activate(kind, load(work, at), setting))


@part
def _normalise(layer: Any, n_points: int, program: Any, work: Any) -> None:
    first, end = layer.panel, layer.panel + layer.n_panels
    epsilon, share = item(program.settings, first * lanes(work)), work.dtype.type(1 / layer.width)
    for point in range(n_points):
        sums = squares = zeros(work)
        for panel in range(first, end):
            sums = add(sums, load(work, panel * DEPTH + point))
        mean = total(sums) * share
        for panel in range(first, end):
            at = panel * DEPTH + point
            centred = add_product(load(work, at), load(program.slopes, panel), -mean)
            store(work, at, centred)
            squares = add_product(squares, centred, centred)
        scale = 1 / np.sqrt(total(squares) * share + epsilon)
        for panel in range(first, end):
            store(work, panel * DEPTH + point, multiply(load(work, panel * DEPTH + point), scale))


@part
def _list_live(layer: Any, n_points: int, memory: Any) -> int:
    """Many of a ReLU layer's units are off for a whole curve, and products can skip them."""
    work, n_live = memory.work, 0
    for panel in range(layer.n_panels):
        sizes = zeros(work)
        for point in range(n_points):
            sizes = add_size(sizes, load(work, (layer.panel + panel) * DEPTH + point))
        store(memory.sums, panel, sizes)
    for unit in range(layer.width):
        put(memory.live, 2 * n_live, unit)
        panel = layer.panel + unit // lanes(work)
        put(memory.live, 2 * n_live + 1, panel * DEPTH * lanes(work) + unit % lanes(work))
        n_live += item(memory.sums, unit) != 0
    return n_live


@part
def _multiply(
    product: Any, n_points: int, n_live: int, weights: Any, slope: Any, memory: Any
) -> None:
    """Six points at a time: their sums stay in registers, and share each row of the weights."""
    work, live, step, target = memory.work, memory.live, lanes(weights), product.panel * DEPTH
    before, stride = (target + DEPTH - 1, 0) if product.is_first else (target, 1)
    for tile in range((n_points + TILE - 1) // TILE):
        point = tile * TILE
        at = before + stride * point
        a, b, c = load(work, at), load(work, at + stride), load(work, at + 2 * stride)
        at += 3 * stride
        d, e, f = load(work, at), load(work, at + stride), load(work, at + 2 * stride)
        for entry in range(n_live):
            row = load(weights, product.weights + item(live, 2 * entry))
            at = item(live, 2 * entry + 1) + point * step
            a = add_product(a, row, item(work, at))
            b = add_product(b, row, item(work, at + step))
            c = add_product(c, row, item(work, at + 2 * step))
            d = add_product(d, row, item(work, at + 3 * step))
            e = add_product(e, row, item(work, at + 4 * step))
            f = add_product(f, row, item(work, at + 5 * step))
        at = target + point
        store(work, at, leaky_relu(a, slope))
        store(work, at + 1, leaky_relu(b, slope))
        store(work, at + 2, leaky_relu(c, slope))
        store(work, at + 3, leaky_relu(d, slope))
        store(work, at + 4, leaky_relu(e, slope))
        store(work, at + 5, leaky_relu(f, slope))


@part
def _scale(product: Any, n_points: int, weights: Any, slope: Any, work: Any) -> None:
    scale, source = load(weights, product.weights), product.twin * DEPTH
    target = product.panel * DEPTH
    before, stride = (target + DEPTH - 1, 0) if product.is_first else (target, 1)
    for point in range(n_points):
        sums = add_product(load(work, before + stride * point), load(work, source + point), scale)
        store(work, target + point, leaky_relu(sums, slope))


@part
def _weigh(layer: Any, score: int, n_points: int, weights: Any, memory: Any) -> None:
    """Each point's units times their weights in a score, added up to one panel."""
    work, terms, start = memory.work, memory.score_terms, layer.scored + score * layer.n_panels
    weight, source = load(weights, start), layer.panel * DEPTH
    for point in range(n_points):
        store(terms, point, multiply(load(work, source + point), weight))
    for panel in range(1, layer.n_panels):
        weight, source = load(weights, start + panel), (layer.panel + panel) * DEPTH
        for point in range(n_points):
            store(terms, point, add_product(load(terms, point), load(work, source + point), weight))


@part
def _add_totals(first: int, n_points: int, memory: Any, scores: Any) -> None:
    """Add each point's terms to `scores`, from this place on."""
    size = lanes(memory.totals) // 2
    for group in range((n_points + size - 1) // size):
        store(memory.totals, group, totals(memory.score_terms, group * size))
    for point in range(n_points):
        put(scores, first + point, item(scores, first + point) + item(memory.totals, point))
