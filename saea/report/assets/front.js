// The front's figures as a linked view. Runs outside the limits stay as faint marks.
const plotted = objectives.length > 1 ? objectives : [runColumn, runs.columns[0]]; // the objective, or the violation
const THIN = 12; // pixels; a drag that is narrower than this limits only the other axis

function subset(trace, keep, style = {}) {
  const kept = trace.customdata.map((id) => keep(rowOfId.get(id)));
  const fields = ["x", "y", "z", "customdata"].filter((field) => field in trace);
  const lists = fields.map((field) => [field, trace[field].filter((_, i) => kept[i])]);
  return { ...structuredClone(trace), ...Object.fromEntries(lists), ...style };
}

function linkedTraces(all) {
  const [diamonds, baselines] = ["recommended", "baseline"].map((name) => all.filter((one) => one.name === name));
  const traces = all.filter((one) => !diamonds.includes(one) && !baselines.includes(one));
  const shown = (row) => !state.hidden.has(runs.kinds[row]);
  const faded = (row) => shown(row) && !state.matching.has(row);
  const mark = (marker) => ({ marker, hoverinfo: "skip", hovertemplate: "", name: "" });
  const size = 1.5 * Math.max(...all.map((one) => one.marker.size));
  const ring = { symbol: "circle-open", size, color: "#1c2530", line: { width: 2 } };
  const only = (chosen) => (row) => row === chosen && shown(row);
  return [
    ...traces.map((one) => subset(one, faded, mark({ size: 4, color: "#dde2e8" }))),
    ...traces.map((one) => subset(one, (row) => state.matching.has(row))),
    ...(diamonds.length ? traces : []).map((one) => subset(one, only(state.recommended), { marker: diamonds[0].marker })),
    ...baselines.map((one) => subset(one, () => true)), // whatever the limits
    ...traces.map((one) => subset(one, only(state.selected), mark(ring))),
  ].filter((trace) => trace.x.length);
}

// Plotly's own clicks and selections miss taps, lag behind the pointer in space, and cannot start
// on an axis. So the page reads Plotly's scales, and follows the pointer itself.
const axisOf = (element, id) => element._fullLayout[`${id[0]}axis${id.slice(1)}`];

function onScreen(element, trace, i) {
  const { scene } = element._fullLayout;
  if (!scene) {
    const { left, top } = element.getBoundingClientRect();
    const [x, y] = [trace.xaxis, trace.yaxis].map((id) => axisOf(element, id));
    const places = [x.d2p(trace.x[i]), y.d2p(trace.y[i])];
    const inView = within(places[0], [0, x._length]) && within(places[1], [0, y._length]);
    return inView ? [left + x._offset + places[0], top + y._offset + places[1]] : [NaN, NaN];
  }
  const { glplot, dataScale } = scene._scene;
  const { model, view, projection } = glplot.cameraParams;
  const times = (vector, matrix) => vector.map((_, j) => total(vector.map((x, k) => x * matrix[4 * k + j])));
  const point = ["x", "y", "z"].map((axis, j) => scene[`${axis}axis`].d2l(trace[axis][i]) * dataScale[j]);
  const [x, y, , w] = [model, view, projection].reduce(times, [...point, 1]);
  const { left, top, width, height } = glplot.canvas.getBoundingClientRect();
  return [left + (width * (1 + x / w)) / 2, top + (height * (1 - y / w)) / 2];
}

function selectAt(element, event) {
  const marks = element.data.filter((trace) => trace.name).flatMap((trace) =>
    trace.customdata.map((id, i) => {
      const [x, y] = onScreen(element, trace, i);
      return [rowOfId.get(id), Math.hypot(x - event.x, y - event.y)];
    }));
  selectNearest(marks, event);
}

// The axes that a drag from `down` to `event` limits, each with the drag's two places along it.
function bands(element, down, event) {
  const { left, top } = element.getBoundingClientRect();
  const ids = new Set(element.data.flatMap((trace) => [trace.xaxis, trace.yaxis]));
  const all = [...ids].map((id) => {
    const axis = axisOf(element, id);
    const along = ({ x, y }) => (id[0] === "x" ? x - left : y - top) - axis._offset;
    return { id, axis, places: [along(down), along(event)] };
  });
  const width = ({ places }) => Math.abs(places[1] - places[0]);
  const under = all.filter(({ axis, places }) => within(places[0], [0, axis._length]));
  return under.filter((one) => width(one) >= THIN || under.every((other) => width(other) <= width(one)));
}

function dragBands(element, down) {
  const shade = make("div", { className: "band" });
  const drag = (event) => {
    const edges = { left: 0, right: 0, top: 0, bottom: 0 };
    for (const { id, axis, places } of bands(element, down, event)) {
      const [start, end] = [Math.min(...places), Math.max(...places)].map((x) => axis._offset + clamp(x, 0, axis._length));
      Object.assign(edges, id[0] === "x" ? { left: start, right: element.clientWidth - end } : { top: start, bottom: element.clientHeight - end });
    }
    for (const [side, pixels] of Object.entries(edges)) shade.style[side] = `${pixels}px`;
    element.append(shade);
  };
  const drop = (event) => {
    shade.remove();
    for (const { id, axis, places } of bands(element, down, event)) {
      const column = plotted[Number(id.slice(1) || 1) - (id[0] === "x")];
      const upwards = (place) => (id[0] === "x" ? place : axis._length - place);
      setBand(column, places.map(upwards), (place) => axis.p2d(upwards(place)) * column.unit, axis._length);
    }
    update();
  };
  down.preventDefault(); // which keeps the drag from Plotly, and in Firefox the focus where it is
  document.activeElement.blur();
  return { drag, drop };
}

function linkFigure(element, index) {
  if (!figures.has(element)) return;
  const { data, layout } = figures.get(element);
  const traces = structuredClone(data);
  const axes = () => element.layout.scene ?? element.layout;
  const closeUps = Object.entries(structuredClone(layout.scene ?? layout)).filter(([, x]) => x.range);
  // An empty trace per panel keeps its axes when no run is left to draw.
  const frame = traces.filter((one) => one.name === traces[0].name).map((one) => subset(one, () => false));
  let closeUp = true;
  const draw = () => {
    for (const [name, { range }] of closeUp === state.closeUp ? [] : closeUps) {
      axes()[name] = { ...axes()[name], range: [...range], autorange: !state.closeUp };
    }
    closeUp = state.closeUp;
    return Plotly.react(element, [...frame, ...linkedTraces(traces)], { ...element.layout }, figureConfig);
  };
  const press = (down) => {
    if (down.button !== 0 || down.target.closest(".modebar")) return;
    const dragging = element.layout.dragmode === "select" ? dragBands(element, down) : {};
    track(down, { ...dragging, tap: (event) => selectAt(element, event) });
  };
  // The latest change of each axis, or of the camera.
  const keepZoom = (changes) => {
    const zooms = (state.zooms[index] ??= {});
    const partOf = (key) => key.match(/^(scene\.camera|[xy]axis\d*)/)?.[0];
    const entries = Object.entries(changes).filter(([key]) => partOf(key));
    for (const key in zooms) if (entries.some(([other]) => partOf(other) === partOf(key))) delete zooms[key];
    Object.assign(zooms, structuredClone(Object.fromEntries(entries)));
  };
  Object.defineProperty(figures.get(element), "data", { get: () => [...frame, ...linkedTraces(traces)] });
  element.addEventListener("drawn", () => {
    views.push(draw);
    if (!state.closeUp) draw();
    if (state.zooms[index]) Plotly.relayout(element, structuredClone(state.zooms[index]));
    element.on("plotly_relayout", keepZoom);
    element.addEventListener("pointerdown", press, { capture: true });
    if (closeUps.length) $("#close-up").hidden = false;
  });
}

document.querySelectorAll("#fronts .figure").forEach(linkFigure);
