import math
import os
from pathlib import Path

import pytest

import saea
from saea.record import Cause
from saea.simulators import dakota
from saea.simulators.fields import Unreadable


def test_parameters_file_and_how_the_driver_is_called(run, tmp_path):
    variables = {
        "gauge": saea.Sizes([0.5, 2]),
        "alloy": saea.Choice(["a", "b"]),
        "ribs": saea.Integer(2, 8),
        "welded": saea.Binary(),
        "thickness": saea.Real(0, 1),
    }
    problem = saea.Problem(variables, {"mass": "max"}, ["stress <= 1"])
    design = {"gauge": 2.0, "alloy": "b", "ribs": 4, "welded": True, "thickness": 0.1 + 0.2}
    script = "echo $1 $2 $DAKOTA_PARAMETERS_FILE $DAKOTA_RESULTS_FILE; cat p; echo 1 2 > r; exit 3"
    (tmp_path / "driver.sh").write_text(script)
    options = {"protocol": "dakota", "parameters": "p", "results": "r", "problem": problem}
    outcome = run(["sh", "driver.sh"], design, **options)
    assert (outcome.cause, outcome.outputs) == (None, {"mass": 1, "stress": 2})
    printed = (tmp_path / outcome.folder / "stdout.log").read_text()
    assert [line.lstrip() for line in printed.split("\n")] == [
        "p r p r",
        "5 variables",
        "3.0000000000000004e-01 thickness",
        "4 ribs",
        "1 welded",
        "b alloy",
        "2.000000000000000e+00 gauge",
        "2 functions",
        "1 ASV_1:mass",
        "1 ASV_2:stress",
        "1 derivative_variables",
        "1 DVV_1:thickness",
        "0 analysis_components",
        "0 eval_id",
        "0 metadata",
        "",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "1500 2",
        "1.5D+03 f\n2 g\n",
        "1500 obj_fn\n2 nln_ineq_con_1",
        "2 g 1500 f",
        "1500 1st_mode\n2 2nd_mode\n",
        "1500 f 2\n[ 1 2 ]\n[3 4]\n[[ 1 2\n 3 4 ]]",
    ],
)
def test_results(text):
    assert dakota.read(text, ["f", "g"]) == {"f": 1500, "g": 2}


def test_labelled_extras_nan_and_inf():
    found = dakota.read("nan f -inf g 3 cost", ["f", "g"])
    assert math.isnan(found.pop("f")) and found == {"g": -math.inf, "cost": 3}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" FaIl 1 2", "says 'FaIl"),
        ("1", "has 1 values"),
        ("1 2 3", "has 3 values"),
        ("1 g 2", "g in place 1"),
        ("1\n10u\n2", "'10u' where a number"),
        ("Error 1 2", "'Error' where a number"),
    ],
)
def test_bad_results(text, message):
    with pytest.raises(Unreadable, match=message):
        dakota.read(text, ["f", "g"])


@pytest.mark.parametrize(
    ("script", "cause", "reason"),
    [
        ("echo fail > results.out; :", Cause.UNREADABLE, "says 'fail'"),
        ("exit 2; :", Cause.UNREADABLE, "wrote no results.out (the command exited with status 2)"),
        ("echo 1 > results.out; kill -SEGV $$; :", Cause.ERROR, "SIGSEGV"),
        ("no-such-solver-here", Cause.SETUP, "127"),
    ],
)
def test_failures(run, script, cause, reason):
    outcome = run(script, protocol="dakota")
    assert outcome.cause == cause and reason in outcome.reason


def test_the_order_of_responses_is_part_of_the_fingerprint(command):
    one, other = (command(["d"], protocol="dakota", responses=r) for r in (["f", "g"], ["g", "f"]))
    assert one.fingerprint() != other.fingerprint()


@pytest.mark.parametrize("layout", ["standard", "aprepro"])
def test_the_parameters_file_is_the_one_that_dakota_writes(command, tmp_path, layout):
    """The samples are from Dakota 6.16."""
    variables = {
        "k": saea.Sizes([10, 20]),
        "m": saea.Choice(["mild", "z"]),
        "g": saea.Sizes([0.5, 1.5]),
        "n": saea.Integer(1, 5),
        "x": saea.Real(0, 1),
    }
    problem = saea.Problem(variables, {"a": "min", "b": "min"})
    driver = command(["true"], problem, protocol="dakota", aprepro=layout == "aprepro")
    plan = driver.prepare({"k": 10, "m": "mild", "g": 0.5, "n": 3, "x": 0.1}, 1, tmp_path)
    plan.launch(tmp_path, os.environ)
    sample = Path(__file__).with_name(f"dakota-{layout}.txt")
    assert (tmp_path / "params.in").read_text() == sample.read_text()


@pytest.mark.parametrize("shell", [False, True])
@pytest.mark.parametrize(
    ("line", "verbatim", "arguments"),
    [
        (
            "-i {PARAMETERS} -o={RESULTS}",
            False,
            "-i params.in -o=results.out params.in results.out",
        ),
        ("{RESULTS} {PARAMETERS}", True, "results.out params.in"),
        ('--inline "{{ }}"', True, "--inline {{ }}"),
    ],
)
def test_the_drivers_arguments(run, line, verbatim, arguments, shell):
    outcome = run(f"echo {line}", protocol="dakota", verbatim=verbatim, shell=shell)
    assert Path(outcome.folder, "stdout.log").read_text() == f"{arguments}\n"


def test_a_driver_finds_its_helpers_and_fills_its_own_template(run, tmp_path):
    for name, line in {"driver": "helper > $2", "helper": "grep -c '{{ x }}' deck"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "deck").write_text("{{ x }} {{ y = 2 * x }}\n")
    assert run(["driver"], protocol="dakota", files="deck").outputs == {"f": 1}
