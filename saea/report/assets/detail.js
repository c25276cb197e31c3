// The selected run in full, and the recommendation wherever the page names it.
function valueList(title, pairs) {
  const items = pairs.filter(([, value]) => value !== "").map(([name, value, title = ""]) =>
    make("div", {}, make("dt", {}, ...breakable(name)), make("dd", { title }, value)));
  return items.length ? [make("h4", {}, title), make("dl", { className: "values" }, ...items)] : [];
}

let detailOf;

function drawDetail() {
  const row = state.selected;
  $("#detail").classList.toggle("picked", state.picked !== null);
  if (row === null) return;
  const heading = `Run ${runs.ids[row]}${row === state.recommended ? ", recommended" : ""}`;
  if (heading === detailOf) return;
  detailOf = heading;
  const parts = [
    make("button", { className: "on-screen", ariaLabel: "Back to the recommended run", onclick: () => select(null) }, "\u00d7"),
    make("h3", {}, heading),
    make("p", {}, ...kindOf(row)),
    make("p", { className: "poor" }, runs.notes[row]),
  ];
  const titles = { objective: "Objectives", variable: "Design", output: "Other outputs" };
  for (const [role, title] of Object.entries(titles)) {
    const columns = runs.columns.filter((column) => column.role === role);
    parts.push(...valueList(title, columns.map((one) => [one.name, cell(one, row, 3), one.options ? "" : one.values[row]])));
  }
  parts.push(...valueList("Record", [["origin", runs.origins[row]], ["seconds", format(runs.seconds[row] || null)]]));
  if (runs.folders[row]) {
    const [text, href] = runs.folders[row];
    parts.push(make("h4", {}, "Run folder"), make("a", { href }, text));
  }
  $("#detail").replaceChildren(...parts);
}

const verdict = $(".verdict");
const verdictWithoutLimits = verdict.cloneNode(true);

function drawRecommendation() {
  if (!feasibleRows.length) return;
  const row = state.recommended;
  const none = "No feasible run meets the limits";
  const title = state.limits.size ? "Recommended within the limits" : "Recommended";
  $("#recommended span").textContent = row === null ? none : `${title}: run ${runs.ids[row]}`;
  verdict.replaceChildren(...verdictWithoutLimits.cloneNode(true).childNodes);
  verdict.classList.toggle("found", row !== null);
  if (!state.limits.size) return;
  const heading = verdict.querySelector("h2");
  heading.textContent = row === null ? none : heading.textContent.replace(/\d+$/, runs.ids[row]);
  verdict.querySelector(".why").textContent = `Within the limits set below: ${[...state.limits].map(limitInWords).join("; ")}.`;
  for (const value of verdict.querySelectorAll("[data-column]")) {
    const column = runs.columns.find(({ name }) => name === value.dataset.column);
    value.textContent = (row !== null && cell(column, row)) || "\u2013";
  }
}

$("#recommended")?.addEventListener("click", () => select(state.recommended));
views.push(drawDetail, drawRecommendation);
