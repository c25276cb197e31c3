"""Find the rows that only repeat a result which the study has since retried or corrected."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from saea.record import Evaluation, RunKey, Status
from saea.results.columns import as_measured, key_of, runs_of
from saea.tables.columns import fold
from saea.tables.merging import OPEN_CAUSES, judged, place_of, stated
from saea.tables.rounding import changed_cells, is_number, same, same_design
from saea.tables.rows import Sheet, SheetRow
from saea.text import listing


def drop_outdated(
    sheet: Sheet, runs: Mapping[RunKey, Evaluation], retired: Sequence[Evaluation]
) -> None:
    """Move such rows from `sheet.rows` to `sheet.outdated`. Call it before `sheet.link`."""
    by_id: dict[RunKey, list[Evaluation]] = defaultdict(list)
    by_design: dict[Hashable, list[Evaluation]] = defaultdict(list)
    for run in runs_of(sheet.problem, retired):
        old = as_measured(sheet.problem, run)
        by_id[key_of(old)].append(old)
        by_design[place_of(sheet.problem, old)].append(old)
    for row in sheet.rows if retired else ():
        if any(_fills_gap(sheet, row, old) for old in by_id[row.key]):
            row.status, row.reason = None, ""
        for old in by_id[row.key] + by_design[place_of(sheet.problem, row)]:
            now = runs.get(key_of(old))
            repeated = _repeats(sheet, row, old) and not (now and _repeats(sheet, row, now))
            if repeated or _shows_excluded(sheet, row, old):
                sheet.outdated[row] = old
    if sheet.outdated:
        sheet.rows = [row for row in sheet.rows if row not in sheet.outdated]
        sheet.notes.append(
            "Left out, as repeating results that were since retried or corrected: "
            f"{listing(row.where for row in sheet.outdated)}. If they were measured again, use "
            "`saea tell --correct`."
        )


def _fills_gap(sheet: Sheet, row: SheetRow, old: Evaluation) -> bool:
    """Whether the row has all results, but still says `failed` for the gap that `old` had."""
    repeated = row.status == Status.FAILED and old.cause in OPEN_CAUSES and row.reason == old.reason
    return repeated and sheet.fault(row) is None


def _repeats(sheet: Sheet, row: SheetRow, run: Evaluation) -> bool:
    """Whether the row has the run's design, its results, no others, and the same outcome."""
    given, held = stated(sheet, row.outputs), stated(sheet, run.outputs) - row.left_out
    told = judged(sheet, row)
    # A study may have failed a run for its values, which a table shows as plain results.
    judged_here = told.status == Status.OK and run.cause in OPEN_CAUSES
    if given != held or not (told.status == run.status or judged_here):
        return False
    if not given and fold(told.reason) != fold(run.reason):
        return False  # only its reason tells one crash from the next
    values = {name: x for name, x in row.outputs.items() if name in given or is_number(x)}
    if not _is_at(sheet, row, run):
        return False
    if row.id == run.id and row.origin:  # a spreadsheet may have rounded what saea wrote
        return not changed_cells({row: (values, run.outputs)}, {})
    return all(same(x, run.outputs.get(name, x)) for name, x in values.items())


def _shows_excluded(sheet: Sheet, row: SheetRow, old: Evaluation) -> bool:
    """Whether an export shows `old` as excluded, which may have been undone without a trace."""
    excluded = bool(row.origin) and row.reason.partition(": ")[0] == "excluded"
    empty = not stated(sheet, row.outputs)
    return excluded and empty and row.id == old.id and _is_at(sheet, row, old)


def _is_at(sheet: Sheet, row: SheetRow, run: Evaluation) -> bool:
    """Whether the row has the run's design. Beside the run's id, it may be rounded."""
    if row.id != run.id:
        return same_design(row.design, run.design)
    return not changed_cells({row: (row.design, run.design)}, sheet.problem.variables)
