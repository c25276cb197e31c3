from dataclasses import replace

import pandas as pd
import pytest

from experiments import coverage


def test_a_missed_measurement_lowers_the_coverage_and_a_failed_one_is_left_out():
    run = coverage.CoverageRun("crash-wall", 14, 0)
    measured = coverage.measure(run)
    predictor = coverage.predictor_of(run, measured)

    def first_response(measured):
        rows = pd.DataFrame(coverage.scores(run, measured, predictor))
        return rows[rows.response == 0]

    honest = first_response(measured)  # f1 is a variable, so its model is exact
    assert honest.coverage.tolist() == [1, 1]
    assert honest.width.max() < 0.01
    rows = [[f1 + i % 2, f2] for i, (f1, f2) in enumerate(measured.rows)]
    assert first_response(replace(measured, rows=rows)).coverage.mean() == pytest.approx(
        0.5, abs=0.15
    )
