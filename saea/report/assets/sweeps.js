// Predictions as one variable of the selected design changes: a row of small plots per response.
// They are plain SVG, since Plotly would take a second to draw so many at each click.
// A plot is 100 by 100, and is stretched to its cell. See sweeps.py for the data.
const DOUBTS = { f: "far from every run", r: "breaks a rule" };

function shape(tag, attributes, tip) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (tip) element.appendChild(shape("title", {})).append(tip);
  return element;
}

const stroke = (kind, corners, tip) => shape("polyline", { class: kind, points: corners.join(" ") }, tip);
const dotAt = (kind, corner, tip) => stroke(`spot ${kind}`, [corner, corner], tip);
const columnNamed = (name) => runs.columns.find((column) => column.name === name);

// The range of the predictions, with room for the interval at the design itself.
function viewOf(points, measured) {
  const values = [...points.map(({ mean }) => mean), measured].filter(Number.isFinite);
  const [least, most] = [lowest(values), highest(values)];
  const [low, high] = [Math.min(least, points[0].low ?? least), Math.max(most, points[0].high ?? most)];
  const room = 0.2 * (high - low) || Math.abs(high) || 1;
  const y = (value) => clamp(100 - (100 * (value - low + room)) / (high - low + 2 * room), -1000, 1000);
  const digits = 3 + clamp(Math.floor(Math.log10(Math.max(most, -least) / (5 * room))), 0, 10);
  return { y, least, most, digits };
}

function sweepPlot(variable, response, points, here, { y, digits }) {
  const { places, options } = variable;
  const [start, end] = options ? [0, 1] : [places[0], places.at(-1)];
  const x = (place) => 4 + (92 * (place - start)) / (end - start);
  const at = (point, level = "mean") => [x(point.place), y(point[level])];
  const level = (kind, value) => (value === null ? [] : [stroke(kind, [[0, y(value)], [100, y(value)]], `${kind}: ${format(value)}`)]);
  const doubt = (point) => DOUBTS[point.verdict] ?? (response.valid ? "" : "the model is not trusted");
  const kind = (...some) => (some.some(doubt) ? "predicted doubted" : "predicted");
  const shown = (value) => format(value, { digits }, 1);
  const tip = (point) =>
    `${variable.name} = ${point.label}\n${response.name}, predicted: ${shown(point.mean)} (${shown(point.low)} to ${shown(point.high)})\n${doubt(point)}`.trim();
  const known = points.filter(({ mean }) => mean !== null);
  const line = [...known, here].sort((a, b) => a.place - b.place);
  const marks = options
    ? known.flatMap((point) => [stroke("bar", [at(point, "low"), at(point, "high")]), dotAt(kind(point), at(point))])
    : [
        stroke("interval", [...line.map((point) => at(point, "low")), ...line.toReversed().map((point) => at(point, "high"))]),
        ...line.slice(1).map((point, i) => stroke(kind(line[i], point), [at(line[i]), at(point)])),
      ];
  const plot = shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img" });
  plot.ariaLabel = `Predicted ${response.name} against ${variable.name}`;
  plot.append(...marks, ...response.limits.flatMap((value) => level("limit", value)), ...level("baseline", response.baseline));
  if (variable.baseline !== null) plot.append(stroke("baseline tick", [[x(variable.baseline), 91], [x(variable.baseline), 100]]));
  plot.append(...known.map((point) => stroke("target", [[x(point.place), 0], [x(point.place), 100]], tip(point))));
  if (here.measured !== null) plot.append(dotAt("measured", [x(here.place), y(here.measured)], `Measured: ${shown(here.measured)}`));
  return plot;
}

function sweepRow(design, response, j) {
  const values = unpack(design.values[j]);
  const size = values.length / 3;
  const points = [...design.verdicts].map((verdict, i) => ({ verdict, mean: values[i], low: values[size + i], high: values[2 * size + i] }));
  const view = viewOf(points, design.measured[j]);
  const [own, ...rest] = points;
  const plots = sweeps.variables.map((variable, i) => {
    const label = (k) => variable.options?.[k] ?? format(variable.values[k], columnNamed(variable.name));
    const steps = rest.splice(0, variable.places.length).map((point, k) => ({ ...point, place: variable.places[k], label: label(k) }));
    if (design.places[i] === null) return make("div", { className: "inactive" }, "inactive");
    return sweepPlot(variable, response, steps, { ...own, place: design.places[i], measured: design.measured[j] }, view);
  });
  const ticks = (view.y(view.least) - view.y(view.most) > 15 ? [view.least, view.most] : [view.most]).map((value) => {
    const tick = make("span", {}, format(Math.abs(value) < 1e-6 * (view.most - view.least) ? 0 : value, view));
    tick.style.top = `${view.y(value)}%`;
    return tick;
  });
  const title = make("b", {}, ...breakable(response.name), response.valid ? "" : make("small", { className: "poor" }, "not trusted"));
  return [title, make("div", { className: "ticks" }, ...ticks), ...plots];
}

function sweepAxis({ name, options, values, log }) {
  const labels = options ?? [values[0], values.at(-1)].map((value) => format(value, columnNamed(name)).replace(/\.?0+e/, "e"));
  const ticks = make("div", { className: options ? "options" : "" }, ...labels.map((label) => make("span", { title: label }, label)));
  return make("div", { className: "along" }, ticks, make("b", {}, ...breakable(name), log ? make("small", {}, "log") : ""));
}

let sweepsOf;
function drawSweeps() {
  const row = state.selected;
  if (row === sweepsOf) return;
  sweepsOf = row;
  const [design, name] = [sweeps.designs[row], `${runs.unit} ${runs.ids[row]}`];
  $("#sweeps h3 span").textContent = design ? `What if one variable of ${name} changes?` : `There are no sweeps around ${name}`;
  $("#sweeps").classList.toggle("empty", !design);
  const cells = design ? sweeps.responses.flatMap((response, j) => sweepRow(design, response, j)) : [];
  if (design) cells.push(make("i"), make("i"), ...sweeps.variables.map(sweepAxis));
  $("#sweeps .grid").replaceChildren(...cells);
}

$("#sweeps .grid").style.setProperty("--variables", sweeps.variables.length);
$("#sweeps .grid").style.setProperty("--responses", sweeps.responses.length);
views.push(drawSweeps);
