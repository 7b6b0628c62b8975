/**
 * How some rows differ from the other drawn rows, column by column, the largest difference first.
 *
 * `distance` is the share of them that would have to change class to match the rest. `label` is
 * the class that they have most in excess, and `inside` and `outside` are its two shares.
 */
export function traitsOf(columns, rows) {
  const traits = columns
    .filter(({ classes }) => classes && rows.length < classes.codes.length)
    .map((column) => {
      const { labels, codes } = column.classes;
      const [all, chosen] = [labels.map(() => 0), labels.map(() => 0)];
      for (const code of codes) all[code]++;
      for (const row of rows) chosen[codes[row]]++;
      const shares = labels.map((label, code) => ({
        label,
        inside: chosen[code] / rows.length,
        outside: (all[code] - chosen[code]) / (codes.length - rows.length),
      }));
      const excess = ({ inside, outside }) => Math.max(0, inside - outside);
      const distance = shares.reduce((sum, share) => sum + excess(share), 0);
      return { column, distance, ...shares.sort((a, b) => excess(b) - excess(a))[0] };
    });
  return traits.sort((a, b) => b.distance - a.distance);
}
