// The selected run's curves. `curves.points[run][figure][trace]` names two of `curves.arrays`.
function runName(run) {
  if (!solver) return `Run ${runs.ids[run]}`;
  return `Design ${runs.ids[solver.rows[run]]}, ${solver.names[run]}`;
}

function curveTraces(run, index) {
  if (!curves.points[run]) return [];
  const styles = structuredClone(curves.figures[index].data);
  styles[0].name = runName(run); // the names of cases and fidelities can hold no markup
  return curves.points[run][index].flatMap((places, i) =>
    places ? [{ ...styles[i], x: unpack(curves.arrays[places[0]]), y: unpack(curves.arrays[places[1]]) }] : []);
}

// The run of the recommended design, or of another, that is like this one.
function referenceRun(run, row = feasibleRows.length ? state.recommended : runs.chosen) {
  return runsOf(row).find((other) => other !== run && solver?.names[other] === solver?.names[run]);
}

function curveFigure(index) {
  const run = leadingRun(state.selected);
  const data = curveTraces(run, index);
  if (data.length && state.selected === runs.baseline) data[0].name += ", baseline";
  const addThin = (other, color, style) => {
    const [trace] = curveTraces(other, index);
    if (trace) data.push({ ...trace, mode: "lines", line: { color, width: 1 }, zorder: -1, ...style(trace.name) });
  };
  for (const other of runsOf(state.selected).filter((other) => other !== run)) {
    addThin(other, "#b4bdc7", () => ({ showlegend: false, hoverlabel: { namelength: -1 } }));
  }
  const role = feasibleRows.length ? "recommended" : "nearest miss";
  if (data.length) addThin(referenceRun(run), "#14a06b", (name) => ({ name: `${name}, ${role}` }));
  const dashed = { color: runs.colours.baseline, width: 1.5, dash: "dash" };
  if (data.length) addThin(referenceRun(run, runs.baseline), "", (name) => ({ name: `${name}, baseline`, line: dashed }));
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
  const run = leadingRun(state.selected);
  if (run === undefined) return `Click a ${runs.unit} to see its curves.`;
  const name = runName(run);
  const others = runsOf(state.selected).length > 1 ? ", with its other runs in grey" : "";
  if (curves.points[run]) return `Curves of ${name[0].toLowerCase()}${name.slice(1)}${others}`;
  if (!curves.left_out.includes(run)) return `${name} has no curves.`;
  return `${name}: to stay small, the page holds only the curves of better ${runs.unit}s.`;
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
  const run = leadingRun(state.selected);
  if (curvesOf === `${run} ${referenceRun(run)}`) return;
  curvesOf = `${run} ${referenceRun(run)}`;
  $("#curves h3").textContent = curvesTitle();
  curveElements.forEach((element, index) => {
    if (element.data) Plotly.react(element, { ...curveFigure(index), config: figureConfig });
  });
});
