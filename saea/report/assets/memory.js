// The browser's history keeps the state, for coming back from a link and for a fresh page.
// It goes by names and ids, since rows and columns may have come since.
function remember() {
  const { column, sign } = state.order;
  const limits = [...state.limits].map(([one, range]) => [keyOf(one), range]);
  const { scrollLeft, scrollTop } = $("#runs");
  const kept = {
    ...{ hidden: state.hidden, pickedRun: state.pickedRun, closeUp: state.closeUp, zooms: state.zooms, limits },
    picked: runs.ids[state.picked],
    order: [keyOf(column), sign],
    table: { length: tableBody.rows.length, left: scrollLeft, top: scrollTop },
    allLimitsShown: $("#limits details").open,
  };
  try {
    history.replaceState(kept, "");
  } catch {} // a viewer may forbid it
}

const keyOf = ({ role, name }) => `${role} ${name}`;

function recall(kept) {
  const columnOf = (key) => tableColumns.find((column) => keyOf(column) === key);
  const limits = kept.limits.map(([key, range]) => [columnOf(key), range]);
  Object.assign(state, {
    ...{ hidden: kept.hidden, pickedRun: kept.pickedRun, closeUp: kept.closeUp, zooms: kept.zooms },
    limits: new Map(limits.filter(([column]) => column)),
    picked: rowOfId.get(kept.picked) ?? null,
    order: { column: columnOf(kept.order[0]) ?? kindColumn, sign: kept.order[1] },
  });
  $("#limits details").open = kept.allLimitsShown;
  update();
  extendTable(kept.table.length);
  $("#runs").scrollTo(kept.table);
}

if (history.state?.limits) recall(history.state);
else update();
views.push(remember);
addEventListener("click", ({ target }) => target.closest("a") && remember());
addEventListener("refreshing", remember);
