"""Follow a leaky first layer along one feature, without a matrix product for each point.

Along a line each unit's sum is `sum + step * rate`, so the next layer's sums are `A + step * B`.
A and B change only where a unit switches on or off, and then by one row of the weights.
"""

from typing import Any

from sklearn_ice._engines.networks.kernels.layout import DEPTH, MAX_POINTS
from sklearn_ice._engines.networks.kernels.panels import (
    add,
    add_product,
    count_below,
    lanes,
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
    """List the units that count at the first point, then those that switch, in their order.

    Returns how many there are of each, or -1 if rounding would show. No branch depends on a unit.
    """
    steps, live, changes, reached = memory.steps, memory.live, memory.changes, memory.reached
    sums, rates, switching = memory.sums, memory.rates, memory.switching
    first, last, base = item(steps, 0), item(steps, n_points - 1), layer.panel * lanes(slopes)
    one = slopes.dtype.type(1)
    n_live = n_switches = 0
    largest = one
    for unit in range(layer.width):
        level, rate, slope = item(sums, unit), item(rates, unit), item(slopes, base + unit)
        is_on, at_end = level + first * rate > 0, level + last * rate
        share = select(is_on, one, slope)
        put(live, n_live, unit)
        put(changes, 2 * n_live, share * level)
        put(changes, 2 * n_live + 1, share * rate)
        n_live += share != 0
        put(switching, 2 * n_switches, unit)
        n_switches += is_on != (at_end > 0)
        largest = select(at_end > largest, at_end, largest)

    # Sort the switches by counting them.
    for point in range(n_points + 2):
        reached[point] = 0
    smallest = one
    for switch in range(n_switches):
        unit = item(switching, 2 * switch)
        level, rate = item(sums, unit), item(rates, unit)
        point, crossing, at_end = 0, -level / rate, level + last * rate
        for panel in range(MAX_POINTS // lanes(steps)):
            point += count_below(load(steps, panel), crossing)
        put(switching, 2 * switch + 1, point)
        put(reached, point + 1, item(reached, point + 1) + 1)
        smallest = select(at_end < smallest, at_end, smallest)
    if -smallest > _LARGEST_LEFTOVER * largest:
        return -1, -1
    passed = 0
    for point in range(n_points + 1):
        passed += reached[point]
        reached[point] = passed
    for switch in range(n_switches):
        unit, point = item(switching, 2 * switch), item(switching, 2 * switch + 1)
        rate, gain = item(rates, unit), one - item(slopes, base + unit)
        gain, place = select(rate > 0, gain, -gain), n_live + item(reached, point)
        put(reached, point, item(reached, point) + 1)
        put(live, place, unit)
        put(changes, 2 * place, gain * item(sums, unit))
        put(changes, 2 * place + 1, gain * rate)
    return n_live, n_switches


@part
def follow(
    product: Any, n_points: int, n_live: int, n_switches: int, weights: Any, slope: Any, memory: Any
) -> None:
    """Add the listed layer's product to one panel of a later layer, at every point."""
    work, live, changes, states = memory.work, memory.live, memory.changes, memory.states
    start, target = product.weights, product.panel * DEPTH
    level = load(work, target + DEPTH - 1) if product.is_first else zeros(work)
    rate = odd_level = odd_rate = zeros(work)
    # Two units at a time, so that one sum need not wait for the other.
    for pair in range(n_live // 2):
        row = load(weights, start + item(live, 2 * pair))
        level = add_product(level, row, item(changes, 4 * pair))
        rate = add_product(rate, row, item(changes, 4 * pair + 1))
        row = load(weights, start + item(live, 2 * pair + 1))
        odd_level = add_product(odd_level, row, item(changes, 4 * pair + 2))
        odd_rate = add_product(odd_rate, row, item(changes, 4 * pair + 3))
    level, rate = add(level, odd_level), add(rate, odd_rate)
    store(states, 0, level)
    store(states, 1, rate)
    for entry in range(n_live - n_live % 2, n_live + n_switches):
        row = load(weights, start + item(live, entry))
        level = add_product(level, row, item(changes, 2 * entry))
        rate = add_product(rate, row, item(changes, 2 * entry + 1))
        store(states, 2 * (entry + 1 - n_live), level)
        store(states, 2 * (entry + 1 - n_live) + 1, rate)

    steps, reached, is_first = memory.steps, memory.reached, product.is_first
    for point in range(n_points):
        state = 2 * item(reached, point)
        sums = add_product(load(states, state), load(states, state + 1), item(steps, point))
        if not is_first:
            sums = add(sums, load(work, target + point))
        store(work, target + point, leaky_relu(sums, slope))
