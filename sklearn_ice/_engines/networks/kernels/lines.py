"""Follow a leaky first layer along one feature, without a matrix product for each point.

Along a line each unit's sum is `sum + step * rate`, so the next layer's sums are `A + step * B`.
A and B change only where a unit switches on or off, and then by one row of the weights.
"""

from typing import Any

from sklearn_ice._engines.networks.kernels.layout import DEPTH, MAX_POINTS
from sklearn_ice._engines.networks.kernels.panels import (
    add,
    add_product,
    below,
    bit_count,
    lanes,
    leaky_gain,
    leaky_relu,
    load,
    load_like,
    multiply,
    part,
    select,
    total,
    zeros,
)
from sklearn_ice._engines.simd import item, put, store

# A unit that has switched off leaves its rounding behind. It may outgrow the others this much.
_LARGEST_LEFTOVER = 32


@part
def centre_line(layer: Any, stretch: Any, plan: Any, memory: Any) -> None:
    """Measure from where the sums are smallest, so that `sum + step * rate` cancels least."""
    lines, work, n_points = plan.lines, memory.work, stretch.n_points
    n_first = lines.shape[2] // lanes(work)
    others, origin = stretch.sweep * n_first + layer.entry, 2 * stretch.line * n_first + layer.entry
    pull = norm = 0.0
    for panel in range(layer.n_panels):
        sums = add(
            load_like(memory.others, others + panel, work), load_like(lines, origin + panel, work)
        )
        rates = load_like(lines, origin + n_first + panel, work)
        pull -= total(multiply(sums, rates))
        norm += total(multiply(rates, rates))
    n_along = MAX_POINTS // lanes(plan.along)
    along, first = stretch.line * n_along, stretch.line * MAX_POINTS
    low, high = item(plan.along, first), item(plan.along, first + n_points - 1)
    centre = pull / norm
    centre = low if not centre > low else high if centre > high else centre

    for panel in range(layer.n_panels):
        sums = add(
            load_like(memory.others, others + panel, work), load_like(lines, origin + panel, work)
        )
        rates = load_like(lines, origin + n_first + panel, work)
        store(memory.sums, panel, add_product(sums, rates, centre))
        store(memory.rates, panel, rates)
    for panel in range(n_along):
        store(memory.steps, panel, add(load(plan.along, along + panel), -centre))


@part
def write_sums(layer: Any, n_points: int, memory: Any) -> None:
    """For a layer that is not leaky, the line only saves reading what each point adds."""
    for panel in range(layer.n_panels):
        sums, rates = load(memory.sums, panel), load(memory.rates, panel)
        for point in range(n_points):
            at = (layer.panel + panel) * DEPTH + point
            store(memory.work, at, add_product(sums, rates, item(memory.steps, point)))


@part
def list_switches(layer: Any, n_points: int, slopes: Any, memory: Any) -> tuple[int, int]:
    """List the units that count at the first point, and those that switch, in their order.

    Returns how many there are of each, or -1 if rounding would show. No branch depends on a unit.
    """
    steps, sums, rates, crossings = memory.steps, memory.sums, memory.rates, memory.crossings
    first, last, size = item(steps, 0), item(steps, n_points - 1), lanes(steps)
    n_live = n_switches = 0
    for panel in range(layer.n_panels):
        level, rate = load(sums, panel), load(rates, panel)
        at_start, at_end = add_product(level, rate, first), add_product(level, rate, last)
        gain = leaky_gain(at_start, load(slopes, layer.panel + panel))
        store(memory.given_sums, panel, multiply(level, gain))
        store(memory.given_rates, panel, multiply(rate, gain))
        counts = _positive(gain) | below(gain, 0)
        switches = _positive(at_start) ^ _positive(at_end)
        for lane in range(size):
            put(memory.live, n_live, panel * size + lane)
            n_live += counts >> lane & 1
            put(memory.switching, n_switches, panel * size + lane)
            n_switches += switches >> lane & 1

    one, reached = slopes.dtype.type(1), memory.reached
    smallest = one
    for switch in range(n_switches):
        unit = item(memory.switching, switch)
        level, rate = item(sums, unit), item(rates, unit)
        put(crossings, switch, _count_below(steps, -level / rate))
        smallest = min(smallest, level + last * rate)
    if _leaves_rounding(-smallest, layer, last, memory):
        return -1, -1

    # Sort the switches by counting them. That has a loop of its own, since a processor may hold
    # every load back until it knows where the stores before it go.
    for point in range(n_points + 2):
        reached[point] = 0
    for switch in range(n_switches):
        after = item(crossings, switch) + 1
        put(reached, after, item(reached, after) + 1)
    passed = 0
    for point in range(n_points + 1):
        passed += reached[point]
        reached[point] = passed
    for switch in range(n_switches):
        unit, point = item(memory.switching, switch), item(crossings, switch)
        rate, gain = item(rates, unit), one - item(slopes, layer.panel * size + unit)
        gain, place = select(rate > 0, gain, -gain), item(reached, point)
        put(reached, point, place + 1)
        put(memory.switched, place, unit)
        put(memory.changes, 2 * place, gain * item(sums, unit))
        put(memory.changes, 2 * place + 1, gain * rate)
    return n_live, n_switches


@part
def _positive(panel: Any) -> int:
    return below(multiply(panel, -1), 0)


@part
def _count_below(steps: Any, limit: float) -> int:
    """The steps ascend, so only one panel of them needs to be compared."""
    panel = 0
    for later in range(1, MAX_POINTS // lanes(steps)):
        panel += item(steps, later * lanes(steps)) < limit
    return panel * lanes(steps) + bit_count(below(load(steps, panel), limit))


@part
def _leaves_rounding(leftover: float, layer: Any, last: float, memory: Any) -> bool:
    """Whether what a unit has taken away by the last point dwarfs all that is left."""
    if leftover <= _LARGEST_LEFTOVER:
        return False
    largest = 0.0
    for unit in range(layer.width):
        largest = max(largest, item(memory.sums, unit) + last * item(memory.rates, unit))
    return leftover > _LARGEST_LEFTOVER * largest


@part
def follow(product: Any, n_live: int, n_switches: int, weights: Any, memory: Any) -> None:
    """The listed layer's product for one panel of a later layer: its state after each switch."""
    work, live, changes, states = memory.work, memory.live, memory.changes, memory.states
    given_sums, given_rates = memory.given_sums, memory.given_rates
    start = product.weights
    level = load(work, (product.panel + 1) * DEPTH - 1) if product.is_first else zeros(work)
    rate = odd_level = odd_rate = zeros(work)
    # Two units at a time, so that one sum need not wait for the other.
    for pair in range(n_live // 2):
        unit, odd = item(live, 2 * pair), item(live, 2 * pair + 1)
        row, odd_row = load(weights, start + unit), load(weights, start + odd)
        level = add_product(level, row, item(given_sums, unit))
        rate = add_product(rate, row, item(given_rates, unit))
        odd_level = add_product(odd_level, odd_row, item(given_sums, odd))
        odd_rate = add_product(odd_rate, odd_row, item(given_rates, odd))
    if n_live % 2:
        unit = item(live, n_live - 1)
        level = add_product(level, load(weights, start + unit), item(given_sums, unit))
        rate = add_product(rate, load(weights, start + unit), item(given_rates, unit))
    level, rate = add(level, odd_level), add(rate, odd_rate)
    store(states, 0, level)
    store(states, 1, rate)
    for switch in range(n_switches):
        row = load(weights, start + item(memory.switched, switch))
        level = add_product(level, row, item(changes, 2 * switch))
        rate = add_product(rate, row, item(changes, 2 * switch + 1))
        store(states, 2 * switch + 2, level)
        store(states, 2 * switch + 3, rate)


@part
def write_product(product: Any, n_points: int, slope: Any, memory: Any) -> None:
    """Add the followed product to its panel, at every point."""
    work, target, is_first = memory.work, product.panel * DEPTH, product.is_first
    for point in range(n_points):
        sums = _product_at(point, memory)
        if not is_first:
            sums = add(sums, load(work, target + point))
        store(work, target + point, leaky_relu(sums, slope))


@part
def weigh_product(n_points: int, slope: Any, weight: Any, adds: bool, memory: Any) -> None:
    """Take the followed product straight to a score, since a wide layer would not fit in cache."""
    terms = memory.score_terms
    for point in range(n_points):
        term = multiply(leaky_relu(_product_at(point, memory), slope), weight)
        store(terms, point, add(load(terms, point), term) if adds else term)


@part
def _product_at(point: int, memory: Any) -> Any:
    states, state = memory.states, 2 * item(memory.reached, point)
    return add_product(load(states, state), load(states, state + 1), item(memory.steps, point))
