"""Changes of mind about cases, fidelities, derived values and conditions."""

from pathlib import Path

import pytest

import saea
from saea import Fidelity, StudyChanged
from saea.history.status import read_status
from tests.rig import GOALS, LOADED, LOADS, MESHES, PROBLEM, X, loaded, propose_every_run, run

PATH = Path("a.db")
POINTS = [{"x": x, "y": 0.5} for x in (0.2, 0.8)]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def problem(variables=X, **more):
    return saea.Problem(variables, GOALS, **more)


def start(first, simulate=loaded, points=POINTS):
    budget = len(points) * len(first.needed_cases)
    return run(simulate, budget, first, initial=points, path=PATH)


def go_on(changed, simulate=loaded, **options):
    """Open the study as `minimize` does, and run nothing."""
    return run(simulate, 1, changed, path=PATH, **options)


def made(result, id=1):
    [trial] = [one for one in result.records if one.id == id]
    return {(one.case, one.fidelity): one.outputs["loss"] for one in trial.runs or [trial]}


def test_a_new_case_is_all_that_the_stored_designs_lack(monkeypatch):
    propose_every_run(monkeypatch)
    before = made(run(loaded, 6, LOADED, path=PATH))
    more = problem(cases=LOADS | {"storm": {"load": 5}})
    assert go_on(more).front.empty
    after = run(loaded, 8, more, path=PATH)
    assert len(after.records) == 2 and made(after).items() > before.items()
    assert after.F[:, 1].max() == max(made(after, id)["storm", ""] for id in after.front.id)


def test_runs_follow_their_values_when_names_change():
    before = made(start(LOADED))
    swapped = problem(cases={"heavy": LOADS["light"], "light": LOADS["heavy"], "new": {"load": 2}})
    assert made(go_on(swapped)) == {
        ("heavy", ""): before["light", ""],
        ("light", ""): before["heavy", ""],
        ("new", ""): before["usual", ""],
    }
    assert made(saea.load(PATH, LOADED)) == before


def test_a_removed_case_stays_on_the_budget_and_comes_back(capsys):
    before = start(LOADED)
    for _ in range(2):
        fewer = run(loaded, 6, problem(cases={"light": LOADS["light"]}), path=PATH)
        assert list(made(fewer)) == [("light", "")] and len(fewer.records) == 2
        assert read_status(PATH).done == 6 and "stay on the budget" in capsys.readouterr().err
        again = go_on(LOADED)
        assert made(again) == made(before) and (again.F == before.F).all()
        assert read_status(PATH).done == 6


def test_a_study_whose_cases_were_all_replaced_comes_back_whole():
    before = start(LOADED)
    assert not go_on(problem(cases={"storm": {"load": 9}})).records
    after = go_on(LOADED)
    assert [made(after, id) for id in (1, 2)] == [made(before, id) for id in (1, 2)]


def test_a_removed_case_does_not_come_back_with_other_values_or_another_simulator():
    start(LOADED)
    light = {"light": LOADS["light"]}
    go_on(problem(cases=light))
    assert len(made(go_on(problem(cases=light | {"heavy": {"load": 4}})))) == 1
    go_on(problem(cases=light), lambda design: loaded(design), on_change="keep")
    assert len(made(go_on(LOADED, lambda design: loaded(design)))) == 1


def test_new_values_of_a_case_set_only_its_runs_aside():
    before = start(LOADED)
    heavier = problem(cases=LOADS | {"heavy": {"load": 4}})
    with pytest.raises(StudyChanged, match=r"in 2 runs.*load was 3, and is 4 in case heavy"):
        go_on(heavier)
    after = go_on(heavier, on_change="set-aside")
    assert {case for case, _ in made(after)} == {"light", "usual"} and read_status(PATH).done == 4
    assert saea.load("a.aside-1.db").records == before.records
    [source] = after.sources.values()
    assert [[x.case for x in one.runs] for one in source] == [["heavy"]] * 2


def test_the_user_may_vouch_for_a_case_with_a_further_value():
    before = start(LOADED)
    more = problem(cases={name: values | {"temp": 20} for name, values in LOADS.items()})
    with pytest.raises(StudyChanged, match="temp is new in each case"):
        go_on(more)
    assert saea.load(PATH, more, previous={"temp": 20}).F.tolist() == before.F.tolist()
    assert go_on(more, on_change="keep").F.tolist() == before.F.tolist()


def test_plain_runs_become_the_case_that_the_user_names():
    before = made(start(PROBLEM))
    for answer in (None, "keep"):
        with pytest.raises(StudyChanged, match="which case they were run in"):
            go_on(LOADED, on_change=answer)
    with pytest.raises(saea.InputError, match="one of light, usual, heavy"):
        go_on(LOADED, previous={"case": "normal"})
    assert made(saea.load(PATH, LOADED, previous={"load": 2})) == {("usual", ""): before["", ""]}
    assert made(go_on(LOADED, previous={"case": "usual"})) == {("usual", ""): before["", ""]}
    assert made(go_on(PROBLEM, previous={"case": "usual"})) == before


def test_plain_runs_become_the_case_of_a_fixed_value():
    start(problem(X | {"load": saea.Integer(3, 3)}), points=[x | {"load": 3} for x in POINTS])
    assert list(made(saea.load(PATH, LOADED))) == [("heavy", "")]
    with pytest.raises(StudyChanged, match="none of the cases"):
        go_on(problem(cases={"light": LOADS["light"]}), on_change="keep")


def deck(of, text="{{load=2}} * {{mesh=8}}"):
    return saea.Command(["awk", f'BEGIN {{ print "cost =", {{{{x}}}}, "\\nloss =", {text} }}'], of)


def test_a_placeholder_s_default_tells_which_case_and_fidelity_the_runs_were():
    start(PROBLEM, deck(PROBLEM))
    both = problem(cases=LOADS, fidelities=MESHES)
    assert made(go_on(both, deck(both))) == {("usual", "coarse"): 16}


@pytest.mark.parametrize(
    ("more", "change"),
    [
        ({"derived": {"load": "2 + x"}}, "derived load changed"),
        ({"fidelities": MESHES | {"coarse": Fidelity({"mesh": 4})}}, "mesh was 8, and is 2"),
    ],
)
def test_a_value_in_place_of_a_default_is_a_change(more, change):
    start(PROBLEM, deck(PROBLEM))
    with pytest.raises(StudyChanged, match=change):
        go_on(problem(**more), deck(problem(**more)))


def test_fidelities_come_and_go(monkeypatch):
    before = made(start(PROBLEM))["", ""]
    assert made(go_on(problem(fidelities=MESHES))) == {("", ""): before}
    finer = problem(fidelities=MESHES | {"finer": Fidelity({"mesh": 1})})
    result = go_on(finer)
    assert made(result) == {("", "fine"): before} and result.front.empty
    assert made(go_on(problem(fidelities=MESHES))) == {("", ""): before}
    with pytest.raises(StudyChanged, match="mesh was 2, and is 1 in fidelity fine"):
        go_on(problem(fidelities=MESHES | {"fine": Fidelity({"mesh": 1})}))
    assert made(go_on(PROBLEM)) == {("", ""): before}


def test_a_former_truth_never_stands_in_for_a_finer_run_that_fails():
    def simulate(design):
        return None if design["mesh"] == 1 else loaded(design)

    start(problem(fidelities=MESHES), simulate)
    with saea.Study(path=PATH) as study:
        study.retry(1)
    run(simulate, 2, problem(fidelities=MESHES), path=PATH)
    with saea.Study(problem(fidelities=MESHES | {"finer": Fidelity({"mesh": 1})}), PATH) as study:
        study.tell(1, loaded(POINTS[0]), fidelity="coarse")
        study.fail(1, fidelity="finer")
        assert study.history.retried(study.history.runs[1][-1].key) is None


def test_only_the_runs_whose_derived_value_differs_are_outdated():
    before = start(problem(derived={"load": "2 * x"}))
    same = problem(derived={"load": "x + x", "unused": "y / 2"})
    assert go_on(same).records == before.records
    capped = problem(derived={"load": "min(2 * x, 1)"})
    with pytest.raises(StudyChanged, match=r"in 1 run.*derived load changed"):
        go_on(capped)
    assert go_on(capped, on_change="set-aside").records == before.records[:1]


def test_a_new_condition_hides_values_until_it_is_taken_back():
    before = start(problem(derived={"load": "1 + y"}), points=[x | {"y": 0.1} for x in POINTS])
    hiding = problem(X | {"y": saea.Real(0, 1, when="x > 0.5")}, derived={"load": "1 + y"})
    assert [one.design["y"] for one in go_on(hiding).records] == [None, 0.1]
    assert go_on(before.problem).records == before.records


def test_a_tolerance_changes_no_run():
    before = start(PROBLEM)
    assert go_on(problem(X | {"x": saea.Real(0, 1, tolerance=0.1)})).records == before.records
