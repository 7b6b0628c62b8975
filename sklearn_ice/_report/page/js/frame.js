/**
 * Where a plot's values lie in its area. The feature runs along it: to the right for numbers, and
 * down for levels. The prediction runs across.
 */
export class Frame {
  constructor(axis, [low, high]) {
    const margin = (high - low) / 30;
    Object.assign(this, { axis, low: low - margin, high: high + margin });
  }

  /** The size is known only once the labels have taken their room. */
  fit({ width, height }) {
    Object.assign(this, { width, height });
    [this.length, this.breadth] = this.oriented(width, height);
  }

  /** From along and across to x and y, and back. */
  oriented(first, second) {
    return this.axis.isDown ? [second, first] : [first, second];
  }

  shareOf(value) {
    const share = (value - this.low) / (this.high - this.low);
    return this.axis.isDown ? share : 1 - share;
  }

  along(place) {
    return this.axis.shareOf(place) * this.length;
  }

  across(value) {
    return this.shareOf(value) * this.breadth;
  }

  at(place, value) {
    return this.oriented(this.along(place), this.across(value));
  }

  placeAt(along) {
    return this.axis.low + (along / this.length) * (this.axis.high - this.axis.low);
  }

  /** The inverse of `at`. */
  locate([x, y]) {
    const [along, across] = this.oriented(x, y);
    const share = this.axis.isDown ? across / this.breadth : 1 - across / this.breadth;
    return { place: this.placeAt(along), value: this.low + share * (this.high - this.low) };
  }

  /** An SVG path through lists of `[place, value]`. */
  pathThrough(stretches) {
    const text = (vertex) => this.at(...vertex).map((pixel) => Math.round(10 * pixel) / 10);
    // Most vertices of a step function lie inside a flat run.
    const turns = ([, y], i, all) => all[i - 1]?.[1] !== y || all[i + 1]?.[1] !== y;
    return stretches.map((vertices) => `M${vertices.filter(turns).map(text).join("L")}`).join("");
  }

  /** The stretch that marks one value all along the plot. */
  ruleAt(value) {
    return [this.axis.low, this.axis.high].map((place) => [place, value]);
  }
}
