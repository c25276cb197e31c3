// The state that the linked views share. A view changes it and calls update(); each then redraws.
// A row is an index into the lists of `runs`. Users' text only ever enters the page as text nodes.
const rows = runs.ids.map((_, row) => row);
const rowOfId = new Map(runs.ids.map((id, row) => [id, row]));
const Unit = runs.unit === "run" ? "Run" : "Design"; // a design has several runs, with cases or fidelities
const runColumn = { name: Unit, values: runs.ids, digits: 9, unit: 1 };
const objectives = runs.columns.filter((column) => column.role === "objective");
const state = {
  hidden: new Set(), // the kinds that are not ticked
  limits: new Map(), // column -> [low, high]
  picked: null, // the row that was clicked
  pickedRun: null, // the case and fidelity that were clicked, by name
  closeUp: true,
  order: { column: null, sign: 1 }, // of the table
  zooms: [], // what was done to the view of each figure of the front
  // The rest follows from the above.
  shown: [], // the rows of the ticked kinds
  matching: new Set(), // those of them within every limit
  recommended: null,
  selected: null,
};
const views = [];
const $ = (selector) => document.querySelector(selector);
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// The inverse of `pack` in packing.py.
function unpack([base, text]) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return Array.from(new Float32Array(bytes.buffer), (offset) => (Number.isFinite(offset) ? base + offset : null));
}

// A name in pieces, so that a line breaks between its words.
const breakable = (name) => name.split(/(?<=[_./])/).flatMap((word) => [word, make("wbr")]);
const plainFormats = [];

function format(value, { digits = 4, scientific = false } = {}, moreDigits = 0) {
  if (typeof value !== "number") return value ?? "";
  const [size, shown] = [Math.abs(value), digits + moreDigits];
  if (size === 0) return "0";
  if (scientific || size >= 1e15 || size < 1e-9) return value.toExponential(shown - 1);
  plainFormats[shown] ??= new Intl.NumberFormat("en", {
    maximumSignificantDigits: shown,
    maximumFractionDigits: 0,
    roundingPriority: "morePrecision", // whole digits are never rounded away
    useGrouping: "min2",
  });
  return plainFormats[shown].format(value);
}

function cell(column, row, moreDigits) {
  const value = column.values[row];
  return column.options ? (column.options[value] ?? "") : format(value, column, moreDigits);
}

function kindOf(row) {
  const label = runs.labels[runs.kinds[row]];
  const dot = make("i", { className: "dot", title: label });
  dot.style.background = runs.colours[runs.kinds[row]];
  const mark = make("i", { className: "baseline", title: "baseline" });
  return row === runs.baseline ? [dot, mark, make("span", {}, `baseline, ${label}`)] : [dot, make("span", {}, label)];
}

const within = (value, [low, high]) => typeof value === "number" && low <= value && value <= high;
const meetsLimits = (row) => [...state.limits].every(([column, range]) => within(column.values[row], range));

function filterRows() {
  state.shown = rows.filter((row) => !state.hidden.has(runs.kinds[row]));
  state.matching = new Set(state.shown.filter(meetsLimits));
}

function update() {
  filterRows();
  state.recommended = recommend();
  select(state.picked);
}

// With null, the selection follows the recommendation.
function select(row) {
  state.picked = row;
  state.selected = row ?? state.recommended ?? runs.chosen;
  for (const view of views) view();
}

// Follow a pointer that went `down`. It either drags, or is lifted on the spot. A finger never
// drags, so that it can scroll.
function track(down, { drag, drop, tap }) {
  const listeners = new AbortController();
  const on = (type, action) => addEventListener(type, action, { signal: listeners.signal });
  const canDrag = down.pointerType !== "touch";
  let moved = false;
  on("pointermove", (event) => {
    moved ||= Math.hypot(event.x - down.x, event.y - down.y) > (canDrag ? 4 : 10);
    if (moved && canDrag) drag?.(event);
  });
  on("pointerup", (event) => {
    listeners.abort();
    if (!moved) tap?.(event);
    else if (canDrag) drop?.(event);
  });
  on("pointercancel", () => listeners.abort());
}

// The row whose mark is nearest to a tap, if one is near. `marks` are [row, distance in pixels].
function selectNearest(marks, { pointerType }) {
  let [nearest, least] = [null, pointerType === "touch" ? 24 : 10];
  for (const [row, distance] of marks) if (distance < least) [nearest, least] = [row, distance];
  if (nearest !== null) select(nearest);
}

$("#close-up").hidden = !runs.columns.some((column) => column.axis && column.closeUp);
$("#close-up input").onchange = ({ target }) => {
  Object.assign(state, { closeUp: target.checked, zooms: [] });
  update();
};
for (const box of document.querySelectorAll("input[name=kind]")) {
  box.onchange = () => {
    state.hidden[box.checked ? "delete" : "add"](box.value);
    update();
  };
  views.push(() => (box.checked = !state.hidden.has(box.value)));
}
views.push(() => ($("#close-up input").checked = state.closeUp));
