// Limits on columns: typed in fields or dragged along an axis, and listed as chips.
function setLimit(column, low, high) {
  if (low === -Infinity && high === Infinity) state.limits.delete(column);
  else state.limits.set(column, [low, high]);
}

// From a drag between two places on an axis. `valueAt` rises from the place 0 to `length`, in pixels.
// An end that reaches past the axis is left open, and so takes in what a close-up hides.
function setBand(column, places, valueAt, length) {
  const [start, end] = places.toSorted((a, b) => a - b);
  const near = (place) => roundest(valueAt(place - 0.5), valueAt(place + 0.5));
  const low = start <= 0 ? -Infinity : near(Math.min(start, length - 1));
  const high = end >= length ? Infinity : near(Math.max(end, 1));
  setLimit(column, low, high);
}

// The number with the fewest digits in a range.
function roundest(low, high) {
  if (low <= 0 && 0 <= high) return 0;
  const middle = clamp(low / 2 + high / 2, -Number.MAX_VALUE, Number.MAX_VALUE);
  const rounded = Array.from({ length: 17 }, (_, i) => Number(middle.toPrecision(i + 1)));
  return rounded.find((x) => Number.isFinite(x) && low <= x && x <= high) ?? middle;
}

const typed = (value) => (Math.abs(value) >= 1e9 ? value.toExponential() : String(value));
const optionsWithin = (column, range) => column.options.filter((_, i) => within(i, range));

function limitInWords([column, [low, high]]) {
  if (column.options) return `${column.name}: ${optionsWithin(column, [low, high]).join(", ") || "none"}`;
  const ends = [low > -Infinity && `from ${typed(low)}`, high < Infinity && `up to ${typed(high)}`];
  return `${column.name}: ${ends.filter(Boolean).join(" ")}`;
}

function drawFilters() {
  const chip = (text, action) => make("button", { onclick: () => (action(), update()) }, text);
  const chips = [...state.limits].map((limit) => chip(`${limitInWords(limit)} \u00d7`, () => state.limits.delete(limit[0])));
  if (chips.length) chips.unshift(chip("Clear all", () => state.limits.clear()));
  const tally = [state.matching.size, rows.length].map((n) => n.toLocaleString("en"));
  $("#filters").replaceChildren(make("span", {}, `${tally.join(" of ")} ${runs.unit}s`), ...chips);
}

function numberFields(column) {
  const open = [-Infinity, Infinity];
  const range = () => state.limits.get(column) ?? open;
  return ["from", "up to"].map((words, end) => {
    const field = make("input", { type: "number", step: "any", placeholder: words, autocomplete: "off" });
    field.ariaLabel = `${column.name} ${words}`;
    let shown = open[end];
    field.onchange = () => {
      if (!field.reportValidity()) return;
      shown = field.value === "" ? open[end] : field.valueAsNumber;
      setLimit(column, ...range().with(end, shown));
      update();
    };
    views.push(() => {
      if (shown === range()[end]) return;
      shown = range()[end];
      field.value = Number.isFinite(shown) ? typed(shown) : "";
    });
    return field;
  });
}

function optionField(column) {
  const options = column.options.map((option, i) => new Option(option, i));
  const dragged = make("option", { value: "dragged", hidden: true }, "as dragged");
  const field = make("select", { ariaLabel: column.name }, new Option("any", ""), ...options, dragged);
  field.onchange = () => {
    if (field.value === "") state.limits.delete(column);
    else setLimit(column, field.value - 0.25, Number(field.value) + 0.25);
    update();
  };
  views.push(() => {
    const allowed = state.limits.has(column) && optionsWithin(column, state.limits.get(column));
    field.value = !allowed ? "" : allowed.length === 1 ? column.options.indexOf(allowed[0]) : "dragged";
  });
  return [field];
}

for (const column of runs.columns) {
  if (column.role !== "objective" && !column.values.some(Number.isFinite)) continue;
  const fields = column.options ? optionField(column) : numberFields(column);
  const line = make("div", {}, make("span", {}, ...breakable(column.name)), ...fields);
  $(column.role === "objective" || (!objectives.length && column.role === "output" && column.axis) ? "#limits > .fields" : "#limits details .fields").append(line);
}
views.push(drawFilters);
