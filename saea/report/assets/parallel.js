// Parallel coordinates. Plotly's own have no log axes and no clicks, and need WebGL.
const MOST_AXES = 60; // a canvas for more would outgrow some browsers; the table has the rest
const INSET = 6; // pixels at each end of an axis, so that a drag can start beyond its values
const box = $("#parallel");
const canvas = $("#parallel canvas");
const baselineRows = runs.baseline === null ? [] : [runs.baseline];
const yieldLast = (a, b) => (a.role === "yield") - (b.role === "yield"); // only feasible designs have one
const axes = runs.columns.filter((column) => column.axis).sort(yieldLast).slice(0, MOST_AXES).map(addAxis);
// Pixels for each axis, at least: enough for the longest word, and for a name in three lines.
const widthOf = (name) => Math.max(name.length / 3, ...name.split(/[\s_./]/).map((word) => word.length));
const axisRoom = clamp(7.5 * Math.max(...axes.map(({ column }) => widthOf(column.name))), 54, 92);

function addAxis(column) {
  const title = make("b", { title: column.name }, ...breakable(column.name), column.log ? make("small", {}, "log") : "");
  const element = make("div", { className: `axis ${column.role} ${column.options ? "" : "numeric"}` }, title);
  const axis = { column, element, title };
  box.append(element);
  element.onpointerdown = (down) => {
    if (down.button !== 0) return;
    const place = ({ y }) => element.getBoundingClientRect().bottom - INSET - y;
    const drag = (event) => {
      setBand(column, [down, event].map(place), axis.valueAt, element.offsetHeight - 2 * INSET);
      filterRows();
      drawParallel();
      drawFilters();
    };
    track(down, { drag, drop: update, tap: () => (state.limits.delete(column), update()) });
  };
  return axis;
}

// Fit the axis to the runs shown, and give it maps between values and pixels.
function placeAxis(axis, x) {
  const { column, element } = axis;
  const to = (value) => (column.log ? Math.log10(Math.max(value, 0) / column.unit) : value / column.unit);
  const from = (x) => (column.log ? 10 ** x : x) * column.unit;
  const given = column.options ? [0, column.options.length - 1] : column.bounds;
  const values = [...given, ...[...state.shown, ...baselineRows].map((row) => column.values[row])].filter(Number.isFinite);
  const [least, most] = [lowest(values), highest(values)].map(to);
  // A close-up gathers the outliers at the ends.
  const [floor, ceiling] = (state.closeUp && column.closeUp) || [least, most];
  const [low, high] = [clamp(least, floor, ceiling), clamp(most, floor, ceiling)];
  const [middle, reach] = [low / 2 + high / 2, high / 2 - low / 2 || Math.abs(high) || 1]; // halves cannot overflow
  const [top, half] = [element.offsetTop, element.offsetHeight / 2];
  axis.x = x;
  axis.y = (value) =>
    typeof value === "number" ? top + half - ((clamp(to(value), low, high) - middle) / reach) * (half - INSET) : NaN;
  axis.valueAt = (place) => from(middle + (place / (half - INSET) - 1) * reach);
  const at = (tag, value, ...children) => {
    const mark = make(tag, {}, ...children);
    mark.style.top = `${axis.y(value) - top}px`;
    return mark;
  };
  const beyond = (x) => (x === high && x < most ? "\u2265" : x === low && x > least ? "\u2264" : "");
  const isRoundOff = (x) => !column.log && Math.abs(x) < 1e-14 * reach;
  const isLong = format(Math.max(-from(low), from(high)), column).length > column.digits + 5;
  const notation = { digits: column.digits - 1, scientific: column.scientific || isLong };
  const label = (x) => beyond(x) + format(isRoundOff(x) ? 0 : from(x), notation);
  const marks = column.options
    ? column.options.map((option, i) => at("span", i, ...breakable(option)))
    : [...new Set(values.length ? [low, high] : [])].map((x) => at("span", from(x), label(x)));
  if (state.limits.has(column)) {
    const [lower, upper] = state.limits.get(column);
    marks.unshift(at("i", upper));
    marks[0].style.bottom = `${top + 2 * half - axis.y(lower)}px`;
  }
  element.style.left = `${(100 * x) / box.clientWidth}%`; // stays with the canvas if that is stretched
  element.replaceChildren(axis.title, ...marks);
}

function drawParallel() {
  box.style.minWidth = `${axes.length * axisRoom}px`;
  const room = box.clientWidth / axes.length;
  box.style.setProperty("--room", `${room - 4}px`);
  box.style.setProperty("--head", `${Math.max(...axes.map(({ title }) => title.offsetHeight)) + 18}px`);
  axes.forEach((axis, i) => placeAxis(axis, (i + 0.5) * room));
  canvas.width = box.clientWidth * devicePixelRatio;
  canvas.height = box.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const stroke = (rows, strokeStyle, opacity, lineWidth = 1) => {
    const globalAlpha = Math.max(opacity * Math.min(1, (30 / rows.length) ** 0.5), 0.03);
    Object.assign(pen, { strokeStyle, globalAlpha, lineWidth });
    for (const row of rows) {
      pen.beginPath();
      let joined = false;
      for (const axis of axes) {
        const y = axis.y(axis.column.values[row]);
        if (!joined) pen.moveTo(axis.x - 4, y); // so that a value between two gaps shows
        pen.lineTo(axis.x, y); // a canvas ignores NaN
        joined = !Number.isNaN(y);
      }
      pen.stroke();
    }
  };
  const matching = [...state.matching];
  stroke(state.shown.filter((row) => !state.matching.has(row)), "#d5dbe3", 0.4);
  for (const kind of Object.keys(runs.labels).sort((a, b) => (a === "front") - (b === "front"))) {
    const ofKind = matching.filter((row) => runs.kinds[row] === kind);
    stroke(ofKind, runs.colours[kind], kind === "front" ? 0.75 : 0.45);
  }
  stroke(state.shown.filter((row) => row === state.selected), "#1c2530", 1, 2.5);
  pen.setLineDash([7, 4]);
  stroke(baselineRows, runs.colours.baseline, 1, 2.5);
}

function selectLine(event) {
  const { left, top } = canvas.getBoundingClientRect();
  const i = axes.findIndex((axis) => axis.x > event.x - left);
  if (i < 1) return;
  const share = (event.x - left - axes[i - 1].x) / (axes[i].x - axes[i - 1].x);
  const marks = [...state.matching].map((row) => {
    const [before, after] = [axes[i - 1], axes[i]].map((axis) => axis.y(axis.column.values[row]));
    return [row, Math.abs(top + before + share * (after - before) - event.y)];
  });
  selectNearest(marks, event);
}

canvas.onpointerdown = (down) => track(down, { tap: selectLine });
views.push(drawParallel);
addEventListener("resize", drawParallel);
