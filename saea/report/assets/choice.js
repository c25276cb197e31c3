// The recommendation within the limits. This is saea/results/choice.py step by step, and a test
// holds the two equal. Z has a design's objectives, from 0 (the front's best) to 1 (its worst).
const { F, bulge: BULGE, end: END, tie: TIE } = runs.choice; // F is by feasible row
const [safeRows, wantedRows, onTarget] = ["safe", "wanted", "onTarget"].map((key) => new Set(runs.choice[key]));
const feasibleRows = rows.filter((row) => F[row]);
const total = (z) => z.reduce((a, b) => a + b);
const worst = (z) => Math.max(...z);
const lowest = (numbers) => numbers.reduce((a, b) => Math.min(a, b), Infinity);
const highest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);

function recommend() {
  const preferring = (list, test) => (list.some(test) ? list.filter(test) : list);
  const holdsSmoothed = (row) =>
    [...state.limits].every(([{ smoothed }, range]) => !smoothed || within(smoothed[row], range));
  const allowed = preferring(feasibleRows.filter(meetsLimits), (row) => !state.limits.size && onTarget.has(row));
  if (!allowed.length) return null;
  const candidates = withBestYield(preferring(allowed, (row) => safeRows.has(row) && holdsSmoothed(row)));
  const front = nondominated(preferring(candidates, (row) => wantedRows.has(row)));
  const Z = scaled(front.map((row) => F[row]));
  return front[Z.indexOf(knee(Z) ?? leastBy(Z, worst, total))];
}

function withBestYield(list) {
  const { yields, leastYield, nearly } = runs.choice;
  const known = list.filter((row) => typeof yields?.[row] === "number");
  const best = highest(known.map((row) => yields[row]));
  return known.length ? known.filter((row) => yields[row] >= (best >= leastYield ? leastYield : best - nearly)) : list;
}

function nondominated(list) {
  const inOrder = (a, b) => F[a].reduce((found, x, j) => found || x - F[b][j], 0);
  const dominates = (a, b) => F[a].every((x, j) => x <= F[b][j]) && inOrder(a, b) < 0;
  const front = [];
  for (const row of list.toSorted(inOrder)) if (!front.some((other) => dominates(other, row))) front.push(row);
  return front.sort((a, b) => a - b);
}

function scaled(points) {
  const halves = points.map((point) => point.map((x) => x / 2)); // their differences cannot overflow
  const ranges = halves[0].map((_, j) => halves.map((half) => half[j])).map((all) => [lowest(all), highest(all)]);
  return halves.map((half) => ranges.map(([low, high], j) => (half[j] - low) / (high - low || 1)));
}

function knee(Z) {
  const best = leastBy(Z, total, worst);
  const varying = [...Z[0].keys()].filter((j) => Z.some((z) => z[j]));
  const ends = varying.map((j) => leastBy(Z, (z) => z[j], total));
  const level = lowest(ends.map(total));
  if (ends.length > 2 && total(leastBy(Z, worst, total)) > level) return null;
  return level - total(best) > BULGE && worst(best) < END ? best : null;
}

function leastBy(Z, ...scores) {
  for (const score of scores) {
    const least = lowest(Z.map(score));
    Z = Z.filter((z) => score(z) <= least + TIE);
  }
  return Z[0];
}
