// The selected run in full, and the recommendation wherever the page names it.
function valueList(title, pairs) {
  const items = pairs.filter(([, value]) => value !== "").map(([name, value, title = ""]) =>
    make("div", {}, make("dt", {}, ...breakable(name)), make("dd", { title }, value)));
  return items.length ? [make("h4", {}, title), make("dl", { className: "values" }, ...items)] : [];
}

const link = ([text, href]) => make("a", { href }, text);
let detailOf;

function drawDetail() {
  const row = state.selected;
  $("#detail").classList.toggle("picked", state.picked !== null);
  if (row === null) return;
  const heading = `${Unit} ${runs.ids[row]}${row === state.recommended ? ", recommended" : ""}`;
  if (heading === detailOf) return;
  detailOf = heading;
  const parts = [
    make("button", { className: "on-screen", ariaLabel: "Back to the recommendation", onclick: () => select(null) }, "\u00d7"),
    make("h3", {}, heading),
    make("p", {}, ...kindOf(row)),
    make("p", { className: "poor" }, runs.notes[row]),
    make("p", {}, runs.yields?.[row] ? `It has a ${runs.yields[row]}.` : ""),
  ];
  const titles = { objective: "Objectives", variable: "Design", derived: "Derived", output: objectives.length ? "Other outputs" : "Outputs" };
  for (const [role, title] of Object.entries(titles)) {
    const columns = runs.columns.filter((column) => column.role === role);
    parts.push(...valueList(title, columns.map((one) => [one.name, cell(one, row, 3), one.options ? "" : one.values[row]])));
    if (role === "objective") parts.push(...valueList("Against the baseline", columns.map((one) => [one.name, one.changes?.[row] ?? ""])));
  }
  if (runs.solver) parts.push(...valueList("Worst case", runs.solver.binding[row]));
  parts.push(...valueList("Record", [["origin", runs.origins[row]], ["seconds", format(runs.seconds[row] || null)]]));
  if (runs.folders[row] && !runs.solver) parts.push(make("h4", {}, "Run folder"), link(runs.folders[row]));
  $("#detail").replaceChildren(...parts);
}

const verdict = $(".verdict");
const verdictWithoutLimits = verdict.cloneNode(true);

function drawRecommendation() {
  if (!feasibleRows.length) return;
  const row = state.recommended;
  const none = `No feasible ${runs.unit} meets the limits`;
  const title = state.limits.size ? "Recommended within the limits" : "Recommended";
  $("#recommended span").textContent = row === null ? none : `${title}: ${runs.unit} ${runs.ids[row]}`;
  verdict.replaceChildren(...verdictWithoutLimits.cloneNode(true).childNodes);
  verdict.classList.toggle("found", row !== null);
  if (!state.limits.size) return;
  const heading = verdict.querySelector("h2");
  heading.textContent = row === null ? none : heading.textContent.replace(/\d+$/, runs.ids[row]);
  verdict.querySelector(".why").textContent = `Within the limits set below: ${[...state.limits].map(limitInWords).join("; ")}.`;
  for (const value of verdict.querySelectorAll("[data-column]")) {
    const column = runs.columns.find(({ name }) => name === value.dataset.column);
    value.textContent = row === null ? "\u2013" : cell(column, row);
  }
  for (const change of verdict.querySelectorAll("[data-change]")) {
    const words = objectives.find(({ name }) => name === change.dataset.change).changes[row] ?? "";
    Object.assign(change, { hidden: !words, className: words.endsWith("worse") ? "worse" : "" });
    change.firstElementChild.textContent = words;
  }
}

$("#recommended")?.addEventListener("click", () => select(state.recommended));
$("#baseline")?.addEventListener("click", () => select(runs.baseline));
views.push(drawDetail, drawRecommendation);
