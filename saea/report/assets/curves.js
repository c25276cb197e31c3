// The selected run's curves. `curves.points[row][figure][trace]` names two of `curves.arrays`.
function unpack(place) {
  const [base, text] = curves.arrays[place];
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return Array.from(new Float32Array(bytes.buffer), (offset) => (Number.isFinite(offset) ? base + offset : null));
}

function curveTraces(row, index) {
  const styles = structuredClone(curves.figures[index].data);
  styles[0].name = `Run ${runs.ids[row]}`;
  return (curves.points[row]?.[index] ?? []).flatMap((places, i) =>
    places ? [{ ...styles[i], x: unpack(places[0]), y: unpack(places[1]) }] : []);
}

const referenceRow = () => (feasibleRows.length ? state.recommended : runs.chosen);

function curveFigure(index) {
  const data = curveTraces(state.selected, index);
  const [reference] = data.length && state.selected !== referenceRow() ? curveTraces(referenceRow(), index) : [];
  if (reference) {
    const name = `${reference.name}, ${feasibleRows.length ? "recommended" : "nearest miss"}`;
    data.push({ ...reference, name, mode: "lines", line: { color: "#14a06b", width: 1 }, zorder: -1 });
  }
  const layout = structuredClone(curves.figures[index].layout);
  // A log axis would hide this run's values at or below zero.
  const positive = (axis) => data.every((one) => one.yaxis || one[axis].every((value) => value === null || value > 0));
  for (const axis of ["x", "y"]) {
    if (positive(axis)) continue;
    const scale = layout[`${axis}axis`];
    scale.type = "linear";
    scale.title.text = scale.title.text.replace(/,( |<br>)log( |<br>)scale$/, "");
  }
  return { data, layout };
}

function curvesTitle() {
  const row = state.selected;
  if (row === null) return "Click a run to see its curves.";
  if (curves.points[row]) return `Curves of run ${runs.ids[row]}`;
  if (!curves.left_out.includes(row)) return `Run ${runs.ids[row]} has no curves.`;
  return `Run ${runs.ids[row]}: to stay small, the page holds only the curves of better runs.`;
}

const curveElements = [...document.querySelectorAll("#curves .figure")];
let curvesOf;
curveElements.forEach((element, index) => {
  addFigure(element, {
    get data() { return curveFigure(index).data; }, // of the run that is selected by then
    get layout() { return curveFigure(index).layout; },
  });
});
views.push(() => {
  if (curvesOf === `${state.selected} ${referenceRow()}`) return;
  curvesOf = `${state.selected} ${referenceRow()}`;
  $("#curves h3").textContent = curvesTitle();
  curveElements.forEach((element, index) => {
    if (element.data) Plotly.react(element, { ...curveFigure(index), config: figureConfig });
  });
});
