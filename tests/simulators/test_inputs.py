"""What a command gets of cases, fidelities, derived values and inactive variables."""

import json
import pickle
from pathlib import Path

import pytest

import saea
from saea.backends.opening import run_once
from saea.record import Cause
from saea.simulators.fingerprint import fingerprint

VARIABLES = {
    "d": saea.Real(1, 4),
    "hole": saea.Binary(),
    "bore": saea.Real(1, 2, when="hole"),
    "fixed": saea.Integer(7, 7),
}
PROBLEM = saea.Problem(
    VARIABLES,
    {"f": "min"},
    ["hot.g <= 1"],
    derived={"r": "d / 2"},
    cases={"cold": {"temp": -40, "lib": "ff"}, "hot": {"temp": 125, "lib": "ss"}},
    fidelities={"coarse": saea.Fidelity({"mesh": 0.25}), "fine": saea.Fidelity({"mesh": 0.125})},
)
DESIGN = {"d": 3.0, "hole": False}


@pytest.fixture
def once(command, tmp_path):
    def outcome(line, case, fidelity="", **keys):
        inputs = PROBLEM.inputs(PROBLEM.design(DESIGN), case, fidelity)
        return run_once(command(line, PROBLEM, **keys), inputs, tmp_path / "runs", case, fidelity)

    return outcome


def test_placeholders_and_the_design_file_hold_every_input(once):
    line = "echo {{case}} {{fidelity}} {{r}} {{bore}} {{temp + 1}} {{lib}} {{mesh=6}}; echo f = 1"
    folder = Path(once(line, "cold", "coarse").folder)
    assert folder.name == "0000-cold-coarse"
    assert (folder / "stdout.log").read_text().startswith("cold coarse 1.5 1.5 -39 ff 0.25\n")
    given = {"temp": -40, "lib": "ff", "mesh": 0.25, "r": 1.5, "bore": 1.5, "fixed": 7}
    assert json.loads((folder / "design.json").read_text()) == DESIGN | given


def test_a_command_that_is_called_fills_in_the_rest(command):
    solver = pickle.loads(pickle.dumps(command("echo f = {{r * fixed}} g = {{mesh}}", PROBLEM)))
    assert solver(DESIGN, "hot") == {"f": 10.5, "g": 0.125}
    assert solver(PROBLEM.inputs(PROBLEM.design(DESIGN), "hot", "coarse"))["g"] == 0.25
    with pytest.raises(saea.InputError, match="case must be one of"):
        solver(DESIGN)


def test_without_cases_their_name_is_no_placeholder(command):
    assert command("echo f = {{case=3}}")({"x": 1.0}) == {"f": 3}


def test_an_output_is_needed_only_in_the_cases_that_count_for_it(once, command):
    line, keys = "echo f = {{d}} > {{case}}-{{fidelity}}", {"results": "{{case}}-{{fidelity}}"}
    cold, hot = once(line, "cold", **keys), once(line, "hot", **keys)
    assert (cold.cause, hot.cause, hot.reason) == (None, Cause.MISSING, "missing output 'g'")
    rules = command(line, PROBLEM, **keys).rules
    assert rules.reread(Path(cold.folder), "cold") == ({"f": 3}, {"f": ""}, None)
    assert rules.reread(Path(hot.folder), "hot").failure.cause is Cause.MISSING


def test_dakota_gets_the_other_inputs_as_state_variables(once):
    outcome = once("echo 1 2 > results.out; :", "hot", protocol="dakota")
    lines = Path(outcome.folder, "params.in").read_text().splitlines()
    names = "variables d bore hole fixed mesh r temp lib functions ASV_1:f ASV_2:g"
    names += " derivative_variables DVV_1:d DVV_2:bore analysis_components eval_id metadata"
    assert [line.split()[1] for line in lines] == names.split()
    assert [line.split()[0] for line in lines[7:9]] == ["125", "ss"]


def test_dakota_gets_an_integer_as_it_was_built(run):
    problem = saea.Problem({"n": saea.Integer(1, 9, tolerance=1)}, {"f": "min"})
    line = "sed -n s/n$/f/p params.in > results.out; :"
    assert run(line, {"n": 3.75}, problem=problem, protocol="dakota").outputs == {"f": 3.75}


def test_a_new_order_of_dakotas_variables_is_a_change_but_one_more_at_the_end_is_not(command):
    def study(names):
        problem = saea.Problem(dict.fromkeys(names, saea.Real(0, 1)), {"f": "min"})
        driver = command("echo 1 > results.out; :", problem, protocol="dakota")
        path = driver.inputs.base / "a.db"
        return saea.minimize(driver, problem, budget=1, path=path, previous={"c": 0.5})

    study("ab")
    assert len(study("abc").records) == 1
    with pytest.raises(saea.StudyChanged, match="the place of a among the parameters changed"):
        study("bac")


def test_the_fingerprint_knows_which_inputs_reach_the_solver(command, tmp_path):
    found = fingerprint(command("solve {{r}} {{lib}}", PROBLEM), PROBLEM)
    assert found.unused == {"hole", "bore", "fixed", "temp", "mesh"} and not found.uses_names
    found = fingerprint(command("solve {{d}} {{case}} design.json", PROBLEM), PROBLEM)
    assert not found.unused and found.uses_names
    (tmp_path / "ss.lib").touch()
    assert "file ss.lib" in fingerprint(command("solve {{d}}", PROBLEM), PROBLEM).found


def test_a_file_that_a_command_writes_beside_the_study_is_no_input(command, problem, tmp_path):
    for name in ("calls", "limit"):
        (tmp_path / name).touch()
    solver = command("echo >> ../../calls; awk '$1 > limit' ../../limit")
    assert list(fingerprint(solver, problem).found) == ["file limit"]


def test_runs_of_one_design_may_not_share_a_file(command):
    with pytest.raises(saea.InputError, match=r"put \{\{run_id\}\} and \{\{case\}\} and"):
        command("solve", PROBLEM, results="../r-{{run_id}}-{{case}}").check_parallel()
    command("solve", PROBLEM, results="../r-{{run_id}}-{{lib}}-{{fidelity}}").check_parallel()


@pytest.mark.parametrize(
    ("deck", "message"),
    [
        ("{{mesh:.2f}}", "would turn 0.125 into 0.12"),
        ("{{temp:2d}}", "over 2 columns wide"),
        ("{{lib * 2}}", "lib is text"),
        ("{{tmp}}", "Did you mean 'temp'"),
        ("{{d * mesh / 1000:.2f}}", "shows all values from"),
    ],
)
def test_placeholders_are_checked_on_every_input(command, deck, message):
    with pytest.raises(saea.InputError, match=message):
        command(["solve", deck], PROBLEM).as_run(PROBLEM)


def test_a_file_that_holds_a_cases_value_must_be_a_template(command, tmp_path):
    (tmp_path / "corner").write_text("{{temp}}")
    with pytest.raises(saea.InputError, match="would reach the solver unfilled"):
        command("solve {{d}}", PROBLEM, files="corner")


def test_a_derived_values_format_rounds_its_variable(command):
    solver = command("solve {{r:.0f}}", PROBLEM)
    assert solver.as_run(PROBLEM).space.roundings["d"].values.tolist() == [2, 4]
    assert solver.unused == ["hole", "bore", "fixed"]


def test_what_may_be_a_mistake_gets_a_note(command):
    assert command("solve {{d * bore:.3f}} {{case}} {{mesh}}", PROBLEM).notes == []
    rounding, case = command("solve {{d * bore:.0f}} {{mesh}}", PROBLEM).notes
    assert "{{d * bore:.0f}} moves" in rounding and "every case will give the same" in case
