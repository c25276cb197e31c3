// The selected design's runs, by case and fidelity. A run is an index into the lists of `solver`.
// Without cases and fidelities there is no `solver`, and a row is its own run.
const { solver } = runs;
const runsByRow = rows.map((row) => (solver ? [] : [row]));
solver?.rows.forEach((row, run) => runsByRow[row].push(run));
const runsOf = (row) => runsByRow[row] ?? [];
const boundBy = (run) =>
  solver.binding[solver.rows[run]].flatMap(([name, worstCase]) => (solver.isTruth[run] && solver.cases[run] === worstCase ? [name] : []));

// The run whose curves are drawn: like the one last clicked, or else the one that binds most.
function leadingRun(row) {
  if (!solver) return runsOf(row)[0];
  const weight = (run) => (solver.names[run] === state.pickedRun ? 1e6 : solver.isTruth[run] + boundBy(run).length);
  return runsOf(row).toSorted((a, b) => weight(b) - weight(a))[0];
}

const solverColumns = solver && [
  { name: "Outcome", content: (run) => solver.outcomes[run] },
  { name: "Is the worst for", content: (run) => boundBy(run).join("; ") },
  ...solver.columns.map((column) => ({ name: column.name, isNumber: true, content: (run) => cell(column, run) })),
  { name: "Seconds", isNumber: true, content: (run) => format(solver.seconds[run] || null) },
  { name: "Folder", content: (run) => (solver.folders[run] ? link(solver.folders[run]) : "") },
].filter(({ content }) => solver.rows.some((_, run) => content(run)));
let solverRunsOf;

function solverLine(run) {
  const pick = () => ((state.pickedRun = solver.names[run]), select(state.picked));
  const name = $("#curves") ? make("button", { onclick: pick, title: "Show its curves" }, solver.names[run]) : solver.names[run];
  const cells = solverColumns.map(({ isNumber, content }) => make("td", { className: isNumber ? "number" : "" }, content(run)));
  return make("tr", { run }, make("td", {}, name), ...cells);
}

function drawSolverRuns() {
  const row = state.selected;
  $("#solver").hidden = !runsOf(row).length;
  if (row !== solverRunsOf) {
    solverRunsOf = row;
    const inOrder = (a, b) => solver.isTruth[b] - solver.isTruth[a] || solver.names[a].localeCompare(solver.names[b], "en", { numeric: true });
    $("#solver h3").textContent = `Runs of design ${runs.ids[row]}`;
    $("#solver tbody").replaceChildren(...runsOf(row).toSorted(inOrder).map(solverLine));
  }
  const leading = $("#curves") && leadingRun(row);
  for (const line of $("#solver tbody").rows) line.classList.toggle("selected", line.run === leading);
}

if (solver) {
  const heads = solverColumns.map(({ name, isNumber }) => make("th", { className: isNumber ? "number" : "" }, ...breakable(name)));
  $("#solver thead tr").append(make("th", {}, "Run"), ...heads);
  views.push(drawSolverRuns);
}
