"""Several commands in one folder."""

from pathlib import Path

import pytest

import saea
from saea.backends.opening import run_once
from saea.history.changes import StudyChanged
from saea.record import Cause
from tests.rig import run as study

PROBLEM = saea.Problem({"x": saea.Real(0, 100)}, {"f": "min"}, ["g <= 5"])


def step(name, script, **keys):
    return {"name": name, "command": script, "shell": True, **keys}


@pytest.fixture
def chain(tmp_path):
    return lambda *steps, **keys: saea.Command(PROBLEM, steps=steps, base=tmp_path, **keys)


@pytest.fixture
def once(chain, tmp_path):
    return lambda *steps, **keys: run_once(chain(*steps, **keys), {"x": 1.5}, tmp_path / "runs")


def test_steps_share_a_folder_and_have_their_own_logs_and_keys(once, tmp_path):
    (tmp_path / "deck").write_text("{{x}}\n")
    (tmp_path / "shared").write_text("{{2 * x}}\n")
    outcome = once(
        step("mesh", "cat deck > mesh; echo g = $A$B; exit 3", templates="deck", ok_exit=3),
        {"command": ["awk", '{ print "size:", $1 }'], "stdin": "mesh", "patterns": {"h": "size:"}},
        step(
            "post", "echo f = $(cat shared)$B > out; echo h = 0 >> out", results="out", env={"B": 9}
        ),
        templates="shared",
        env={"A": 1, "B": 2},
    )
    assert (outcome.cause, outcome.outputs) == (None, {"g": 12, "h": 1.5, "f": 3.09})
    folder = Path(outcome.folder)
    assert (folder / "mesh.stdout.log").read_text() == "g = 12\n"
    assert (folder / "2.stdout.log").read_text() == "size: 1.5\n"
    assert len((folder / "command.txt").read_text().splitlines()) == 3
    assert outcome.settled == {"f": False, "g": True}


def test_the_whole_runs_files_may_come_from_any_step_and_a_later_value_counts(once):
    outcome = once(
        step("a", "echo '{\"f\": 1}' > r.json; echo G: 2"),
        step("b", "echo G: 3"),
        step("c", "echo f = 7"),
        results="r.json",
        patterns={"g": "G:"},
    )
    assert (outcome.cause, outcome.outputs) == (None, {"f": 1, "g": 3})
    assert outcome.settled == {"f": False, "g": False}


def test_an_early_steps_curve_is_kept_though_its_file_is_deleted(tmp_path):
    problem = saea.Problem({"x": saea.Real(0, 1)}, {"sum(v)": "min"})
    steps = [
        step("a", "printf 't,v\\n0,2\\n1,3\\n' > r.csv", results="r.csv"),
        step("b", "rm r.csv"),
    ]
    assert list(saea.Command(problem, steps=steps)({"x": 0.5})["v"]) == [2, 3]


def test_a_step_may_build_the_next_ones_program(once, tmp_path):
    (tmp_path / "solver").write_text("#!/bin/sh\necho f = 0\n")  # left from a run by hand
    build = step("build", "printf '#!/bin/sh\\necho f = {{x}} g = 1' > solver; chmod +x solver")
    assert once(build, {"command": ["./solver"]}).outputs == {"f": 1.5, "g": 1}


@pytest.mark.parametrize(
    ("keys", "cause", "reason"),
    [
        ({"command": "echo bad mesh >&2; exit 4"}, Cause.ERROR, "step solve: the command exited"),
        ({"command": "echo '*ERROR: bad mesh'"}, Cause.LOG, "step solve: the solver reported"),
        ({"command": "echo bad mesh; echo diverged"}, Cause.LOG, "step solve: fail_if matched"),
        (
            {"command": "echo bad mesh; sleep 99", "timeout": 1},
            Cause.ERROR,
            "step solve: timeout",
        ),
        ({"command": "echo bad mesh", "results": "r"}, Cause.UNREADABLE, "step solve: r is stale"),
        ({"command": "echo bad mesh", "patterns": {"f": "F:"}}, Cause.MISSING, "after step solve"),
    ],
)
def test_a_failure_names_its_step_and_shows_its_words(once, keys, cause, reason):
    steps = step("mesh", "echo g = 1 | tee r"), step("solve", "") | keys, step("post", "touch post")
    outcome = once(*steps, fail_if="diverged")
    assert outcome.cause is cause and outcome.reason.startswith(reason)
    assert "bad mesh" in outcome.message and "g = 1" not in outcome.message
    assert outcome.outputs == {"g": 1} and not Path(outcome.folder, "post").exists()


def test_the_whole_runs_timeout_covers_all_steps(once):
    outcome = once(step("a", "sleep 0.2"), step("b", "sleep 99", timeout=50), timeout=1.5)
    assert outcome.reason == "step b: timeout: no result after 1.5 s" and outcome.seconds >= 1.5


def test_a_missing_program_is_found_out_before_any_step_is_paid_for(once):
    outcome = once(step("a", "touch paid"), {"name": "b", "command": ["no-such-solver"]})
    assert outcome.cause is Cause.SETUP and "step b: there is no program" in outcome.reason
    assert not Path(outcome.folder, "paid").exists()


def test_a_dakota_driver_may_be_a_step(once):
    driver = step(
        "b", "head -2 params.in | tail -1 | sed s/x/f/ > results.out; :", protocol="dakota"
    )
    assert once(step("a", "echo g = 1"), driver | {"responses": ["f"]}).outputs == {
        "g": 1,
        "f": 1.5,
    }


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"steps": []}, "steps: expected a list of 1 to 50"),
        ({"steps": ["gmsh", "ccx"]}, "steps: expected a list"),
        ({"steps": [{"name": "a"}]}, "steps.a.command: missing"),
        ({"steps": [step("a", "x"), step("A", "y")]}, "two are named 'A'"),
        ({"steps": [step("../a", "x")]}, "name a step by"),
        ({"steps": [step("a", "x", timout=3)]}, "steps.a.timout: unknown key. Did you mean"),
        ({"steps": [step("a", "x", timeout="soon")]}, "steps.a.timeout"),
        ({"steps": [step("a", "x {{y}}")]}, "steps.a.command: {{y}} is not a variable"),
        ({"steps": [step("a", "x", fail_if="(")]}, "steps.a.fail_if"),
        ({"steps": [step("a", "x")], "command": "y"}, "command: with steps, this key belongs in"),
        ({"steps": [step("a", "x")], "stdin": "y"}, "stdin: with steps"),
        ({}, "command is missing"),
    ],
)
def test_mistakes(keys, message):
    with pytest.raises(saea.InputError) as error:
        saea.Command(problem=PROBLEM, **keys)
    assert message in str(error.value)


def test_the_fingerprint_tells_which_step_changed_and_not_its_name_or_timeout(chain):
    before = chain(step("a", "x"), step("b", "y")).fingerprint()
    assert chain(step("c", "x", timeout=5), step("b", "y")).fingerprint() == before
    after = chain(step("a", "x"), step("b", "z")).fingerprint()
    assert [part for part in before if before[part] != after[part]] == ["command of step 2"]


@pytest.fixture
def go(chain, tmp_path):
    """Runs a study of one design in which both steps write `out`, by their keys for reading."""

    def outputs(first, second, **options):
        mesh = step("mesh", "echo >> ../../paid; echo A: 1 B: 2; echo C: 3 > out", **first)
        solve = step("solve", "echo A: 4 B: 5; echo C: 6 > out", **second)
        [run] = study(chain(mesh, solve), 1, PROBLEM, path=tmp_path / "a.db", **options).records
        assert (tmp_path / "paid").read_text() == "\n"
        return run.outputs if run.status == "ok" else run.reason

    return outputs


def test_kept_folders_are_read_again_step_by_step(go, tmp_path):
    g, f = {"patterns": {"g": "A:"}}, {"patterns": {"f": "A:"}}
    assert go(g, f) == {"g": 1, "f": 4}
    for file in (tmp_path / "a.runs/0001").iterdir():
        file.touch()  # as a copy of the study would
    assert go({"patterns": {"g": "B:"}}, f) == {"g": 2, "f": 4}
    assert go(g, {"patterns": {"f": "C:"}, "results": "out"}) == {"g": 1, "f": 6}
    with pytest.raises(StudyChanged, match="step mesh: out is stale"):  # and g is not 6
        go({"patterns": {"g": "C:"}, "results": "out"}, f)


def test_a_run_that_failed_in_an_early_step_is_no_result_by_new_rules(chain, tmp_path):
    steps = step("a", "echo f = 1; echo g = 1; echo warning"), step("b", "echo f = 2")
    outcome = run_once(chain(*steps, fail_if="warning"), {"x": 1.5}, tmp_path / "runs")
    folder = Path(outcome.folder)
    assert "step a: fail_if" in chain(*steps, fail_if="warning").rules.rejudge(folder).reason
    assert chain(*steps).rules.rejudge(folder) is None
    assert "ended after step a" in chain(*steps).rules.reread(folder).failure.reason
