// The runs as a sortable table. Rows are added as it is scrolled, so thousands stay quick.
const PAGE = 60;
const kindColumn = { name: "Result", values: runs.ranks };
const tableColumns = [runColumn, kindColumn, ...runs.columns];
if (runs.notes.some(Boolean)) tableColumns.push({ name: "Reason", values: runs.notes });
const numeric = tableColumns.map(
  (one) => one !== kindColumn && !one.options && one.values.some(Number.isFinite),
);
const tableBody = $("#runs tbody");
let listed = [];
state.order.column = kindColumn;

function compareRows(a, b) {
  const { column, sign } = state.order;
  const [x, y] = [a, b].map((row) => (column.options ? column.options[column.values[row]] : column.values[row]));
  // Whichever way the column is sorted: numbers, then text, then blanks, and of an objective the feasible first.
  const rank = (value) => (typeof value === "number" ? 0 : value ? 1 : 2);
  if (rank(x) !== rank(y) || rank(x) === 2) return rank(x) - rank(y);
  if (column.role === "objective" && !F[a] !== !F[b]) return F[a] ? -1 : 1;
  return sign * (rank(x) ? x.localeCompare(y, "en", { numeric: true }) : x - y);
}

function tableRow(row) {
  const cells = tableColumns.map((column, i) => {
    const content = column === kindColumn ? kindOf(row) : [column === runColumn ? runs.ids[row] : cell(column, row)];
    return make("td", { className: numeric[i] ? "number" : "" }, ...content);
  });
  return make("tr", { row, onclick: () => select(row) }, ...cells);
}

function extendTable(length = tableBody.rows.length + PAGE) {
  tableBody.append(...listed.slice(tableBody.rows.length, length).map(tableRow));
  // Tab stops at one row only, and the arrow keys go on from there.
  const lines = [...tableBody.rows];
  const stop = lines.find((line) => line.row === state.selected) ?? lines[0];
  for (const line of lines) {
    line.classList.toggle("selected", line.row === state.selected);
    line.tabIndex = line === stop ? 0 : -1;
  }
}

function drawTable() {
  const sorted = [...state.matching].sort(compareRows);
  if (sorted.join() !== listed.join()) {
    tableBody.replaceChildren();
    $("#runs").scrollTop = 0;
  }
  listed = sorted;
  extendTable(PAGE);
  tableColumns.forEach((column, i) => {
    const direction = state.order.sign > 0 ? "ascending" : "descending";
    $("#runs thead tr").cells[i].ariaSort = column === state.order.column ? direction : null;
  });
}

// Every digit of the rows listed. Text is guarded as `saea export` does, lest it be run as a formula.
function download() {
  const guarded = new Map(runs.guarded);
  const field = (value) => (typeof value === "string" ? `"${(guarded.get(value) ?? value).replaceAll('"', '""')}"` : (value ?? ""));
  const valueOf = ({ values, options }, row) => (options ? options[values[row]] : values[row]);
  const labels = { name: "Result", values: runs.kinds.map((kind) => runs.labels[kind]) };
  const columns = tableColumns.map((column) => (column === kindColumn ? labels : column));
  const lines = [columns.map(({ name }) => name), ...listed.map((row) => columns.map((column) => valueOf(column, row)))];
  const text = lines.map((line) => `${line.map(field).join(",")}\r\n`).join("");
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" })); // the mark tells Excel of UTF-8
  make("a", { href, download: `${document.title}-runs.csv` }).click();
}

tableColumns.forEach((column, i) => {
  const onclick = () => {
    const bestFirst = column.direction === "max" ? -1 : 1;
    state.order = { column, sign: column === state.order.column ? -state.order.sign : bestFirst };
    select(state.picked);
  };
  const head = make("th", { className: numeric[i] ? "number" : "", onclick });
  head.append(make("button", {}, ...(column.name.length > 12 ? breakable(column.name) : [column.name])));
  head.style.minWidth = `${Math.min(column.name.length / 2, 24)}ch`; // so that it takes two or three lines
  $("#runs thead tr").append(head);
});
tableBody.addEventListener("keydown", (event) => {
  const line = event.target;
  const next = { ArrowUp: line.previousSibling, ArrowDown: line.nextSibling, Enter: line, " ": line }[event.key];
  if (!next || event.ctrlKey || event.altKey || event.metaKey) return;
  event.preventDefault();
  next.focus();
  select(next.row);
});
$("#runs").onscroll = ({ target }) => {
  if (target.scrollTop + 2 * target.clientHeight > target.scrollHeight) extendTable();
};
$("#download").onclick = download;
addEventListener("resize", () => isPrinting() && extendTable(listed.length));
views.push(drawTable);
