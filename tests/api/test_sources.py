from inspect import signature
from pathlib import Path

import pandas as pd
import pytest

import saea
from saea.search.optimiser import Optimiser
from tests.rig import (
    GOALS,
    LOADED,
    MESHES,
    PROBLEM,
    X,
    answer,
    counted,
    loaded,
    propose_every_run,
    run,
)

OTHER = saea.Problem(
    {"x": saea.Real(-1, 2), "y": saea.Real(0, 1), "z": saea.Integer(1, 3)},
    {"cost": "min", "twice": saea.Objective("max", "2 * heat")},
)


@pytest.fixture(autouse=True)
def earlier(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return run(answer, 8, OTHER, path="old.db")


def test_a_source_is_matched_by_name_and_reaches_the_method_but_not_the_front(earlier, monkeypatch):
    def start(self, *arguments):
        given.append(signature(original).bind(self, *arguments).arguments["sources"])
        original(self, *arguments)

    given, original = [], Optimiser.__init__
    monkeypatch.setattr(Optimiser, "__init__", start)
    result = run(answer, 3, learn_from=earlier)
    [source] = result.sources.values()
    assert given == [result.sources] and len(result.records) == 3
    for ours, theirs in zip(source, earlier.records, strict=True):
        assert ours.design == {name: theirs.design[name] for name in X}
        assert ours.outputs == theirs.outputs | {"twice": 2 * theirs.outputs["heat"]}


def test_every_form_of_a_source_gives_the_same_results(earlier):
    earlier.export("old.csv")
    rows = [one.design | one.outputs for one in earlier.records]
    forms = [earlier, "old.db", Path("old.toml"), "old.csv", earlier.evaluations, rows]
    sources = saea.Study(PROBLEM, learn_from=forms).result().sources
    assert list(sources) == ["old", "old.db", "old.db #3", "old.csv", "source 5", "source 6"]
    for source in sources.values():
        assert [(*x.design.values(), x.outputs["cost"]) for x in source] == [
            (row["x"], row["y"], row["cost"]) for row in rows
        ]
    assert len(saea.Study(PROBLEM, learn_from=rows).result().sources) == 1


def test_a_source_keeps_its_cases_and_each_fidelity_is_one(monkeypatch):
    propose_every_run(monkeypatch)
    both = saea.Problem(X, GOALS, cases=LOADED.cases, fidelities=MESHES)
    before = run(loaded, 8, both, path="both.db")
    saea.Study(LOADED, "a.db", learn_from="both.db").close()
    sources = saea.load("a.db").sources
    fine, coarse = sources["both.db"][0], sources["both.db (coarse)"][0]
    assert [one.case for one in fine.runs] == list(LOADED.cases)
    assert fine.outputs["loss"] == fine.runs[2].outputs["loss"] == before.evaluations.loss[0]
    assert coarse.outputs["loss"] == pytest.approx(fine.outputs["loss"] + 0.06)


def test_a_study_follows_its_sources_and_outlives_them(capsys):
    def sizes(**options):
        result = run(answer, 2, path="a.db", **options)
        return {label: len(source) for label, source in result.sources.items()}

    assert sizes(learn_from="old.db") == sizes(learn_from="old.db") == sizes() == {"old.db": 8}
    assert capsys.readouterr().err == ""
    run(answer, 9, OTHER, path="old.db")
    assert sizes(learn_from="old.db") == {"old.db": 9}
    assert "old.db changed" in capsys.readouterr().err
    Path("old.db").rename("moved.db")
    assert sizes(learn_from="old.db") == {"old.db": 9} and "own copy" in capsys.readouterr().err
    assert sizes(learn_from="moved.db") == {"moved.db": 9}
    assert sizes(learn_from=[]) == sizes() == {}


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("absent.db", "no study or table at absent.db"),
        ("broken.db", "not a saea study"),
        ("empty.db", "no results"),
        ("a.db", "this study itself"),
        ("variables.db", "shares no variable.*It has w, and the study has x, y"),
        ("outputs.db", "shares no output.*It has drag"),
        (pd.DataFrame({"w": [1.0], "cost": [2.0]}), "x"),
        (7, "a source is a Result"),
        (["old.db"] * 11, "up to 10"),
    ],
)
def test_a_useless_source_is_refused_before_any_run(source, error):
    Path("broken.db").write_text("no database")
    saea.Study(PROBLEM, "empty.db").close()
    run(lambda x: {"cost": 1}, 1, saea.Problem({"w": X["x"]}, {"cost": "min"}), path="variables.db")
    run(lambda x: {"drag": 1}, 1, saea.Problem(X, {"drag": "min"}), path="outputs.db")
    simulate, calls = counted()
    with pytest.raises(saea.InputError, match=f"learn_from.*{error}"):
        run(simulate, 3, path="a.db", learn_from=source)
    assert not calls


def scaled(factor):
    return lambda design: {name: factor * x for name, x in answer(design).items()}


def test_results_that_are_set_aside_are_learned_from_unless_that_is_refused():
    for factor in range(1, 6):
        result = run(scaled(factor), 3, path="a.db", on_change="set-aside", learn_from="old.db")
    assert sorted(result.sources) == ["a.aside-2.db", "a.aside-3.db", "a.aside-4.db", "old.db"]
    aside = [one.outputs for one in saea.load("a.aside-4.db").records]
    assert [one.outputs for one in result.sources["a.aside-4.db"]] == aside
    assert [one.outputs for one in result.records] == [scaled(5)(x.design) for x in result.records]
    assert not run(scaled(6), 3, path="a.db", on_change="set-aside", learn_from=False).sources
