"""A run that was paid for is kept, whatever happens around it."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import saea
from tests import rig
from tests.rig import GOALS, PROBLEM, X, answer, counted, crash, retired, run, statuses, until

SCRIPT = (
    'echo $$ >> "$PAID"; until test -e "$PAID.go"; do sleep .02; done; cat mesh/m; echo cost = $1'
)
START = """
import saea, sys
from tests.rig import PROBLEM, run
solver = saea.Command(["sh", "s.sh", "{{x}}"], PROBLEM, base=sys.argv[1], links="mesh")
run(solver, 2, workers=2, path=sys.argv[1] + "/a.db")
"""


@pytest.fixture
def paid(tmp_path, monkeypatch):
    monkeypatch.setenv("PAID", str(log := tmp_path / "paid"))
    log.touch()
    return lambda: log.read_text().split()


@pytest.fixture
def killed(tmp_path, paid):
    """A study whose coordinator was killed with both its runs under way."""
    (tmp_path / "A/mesh").mkdir(parents=True)
    (tmp_path / "A/mesh/m").write_text("loss = 1\n")
    (tmp_path / "A/s.sh").write_text(SCRIPT)
    with subprocess.Popen([sys.executable, "-c", START, tmp_path / "A"]) as coordinator:
        until(lambda: len(paid()) == 2)
        coordinator.kill()
    yield tmp_path / "A"
    (tmp_path / "paid.go").touch()


def resume(folder, problem=PROBLEM, keep="all", **options):
    (folder.parent / "paid.go").touch()
    solver = saea.Command(["sh", "s.sh", "{{x}}"], problem, base=folder, links="mesh", keep=keep)
    return run(solver, 2, problem, path=folder / "a.db", **options)


def test_a_study_may_move_while_its_runs_go_on(killed, paid):
    moved = killed.rename(killed.with_name("B"))
    for owner in moved.glob("a.runs/.pending/*.owner"):  # each supervisor looks at its ticket again
        os.utime(owner, (0, 0))
    until(lambda: sum(x.stat().st_mtime > 0 for x in moved.glob("a.runs/.pending/*.owner")) == 2)
    result = resume(moved)
    assert statuses(result) == ["ok"] * 2 and len(paid()) == 2
    assert all(Path(one.folder, "mesh/m").is_file() for one in result.records)


def test_a_copy_collects_its_own_runs_and_leaves_the_original_alone(killed, paid):
    (killed.parent / "paid.go").touch()
    until(lambda: len(list(killed.glob("a.runs/.pending/*.receipt"))) == 2)
    before = sorted(killed.rglob("*"))
    copy = shutil.copytree(killed, killed.with_name("B"), symlinks=True)
    assert statuses(resume(copy, keep="none")) == ["ok"] * 2 and len(paid()) == 2
    assert sorted(killed.rglob("*")) == before


def test_runs_that_wait_to_be_collected_are_asked_about_and_kept(killed, paid):
    (killed / "s.sh").unlink()  # the running shells still have the old one
    (killed / "s.sh").write_text(f"# a remark\n{SCRIPT}")
    with pytest.raises(saea.StudyChanged, match="2 results"):
        resume(killed)
    assert statuses(resume(killed, on_change="keep")) == ["ok"] * 2 and len(paid()) == 2


def test_runs_that_new_bounds_forbid_are_still_collected(killed, paid):
    result = resume(killed, saea.Problem(X | {"x": saea.Real(2, 3)}, GOALS))
    assert statuses(result) == ["ok"] * 2 and len(paid()) == 2 and result.front.empty


@pytest.mark.parametrize("lag", [0, 0.15])
def test_a_solver_that_ends_well_on_its_allocations_signal_has_no_result(tmp_path, paid, lag):
    (tmp_path / "mesh").mkdir()
    (tmp_path / "mesh/m").write_text("loss = 1\n")
    (tmp_path / "s.sh").write_text(f"trap 'echo cost = 0; echo loss = 0; exit' TERM; {SCRIPT}")
    with subprocess.Popen([sys.executable, "-c", START, tmp_path]) as coordinator:
        until(lambda: len(paid()) == 2)
        time.sleep(2)
        solvers = [psutil.Process(int(pid)) for pid in paid()]
        others = [*(one.parent() for one in solvers), psutil.Process(coordinator.pid)]
        for group in (solvers, others):
            for process in group:
                process.terminate()
            time.sleep(lag)
    assert coordinator.returncode == 128 + signal.SIGTERM
    assert statuses(saea.load(tmp_path / "a.db")) == ["pending"] * 2


@pytest.mark.parametrize("workers", [1, 2])
def test_a_function_may_print_when_nobody_is_left_to_read(workers, tmp_path):
    script = f"""
import subprocess, sys
from tests.rig import answer, run
def simulate(design):
    print("step", flush=True)
    print("warning", file=sys.stderr)
    subprocess.run(["echo", "from a solver"], check=True)
    return answer(design)
run(simulate, 3, workers={workers}, path=sys.argv[1])
"""
    read, write = os.pipe()
    os.close(read)
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.db"], stdout=write, stderr=write)
    os.close(write)
    assert statuses(saea.load(tmp_path / "a.db")) == ["ok"] * 3


@pytest.mark.parametrize("error", [RuntimeError, ImportError])
def test_a_retry_that_fails_leaves_the_good_result(error, tmp_path, capsys):
    def down(call, design):
        if call > 3:
            raise error("no licence")

    simulate, _ = counted(down)
    before = run(simulate, 3, path=tmp_path / "a.db").records
    with saea.Study(PROBLEM, tmp_path / "a.db") as study:
        study.retry(2)
    if error is ImportError:
        with pytest.raises(saea.SetupError, match="no licence"):
            run(simulate, 3, path=tmp_path / "a.db")
    else:
        run(simulate, 3, path=tmp_path / "a.db")
    assert saea.load(tmp_path / "a.db").records == before
    assert "its earlier result stands" in capsys.readouterr().err
    assert [why for _, why in retired(tmp_path / "a.db")] == ["retried", "failed when retried"]


def test_an_excluded_result_does_not_come_back_when_its_retry_fails(tmp_path):
    simulate, _ = counted(lambda call, design: crash() if call > 2 else answer(design))
    run(simulate, 2, path=tmp_path / "a.db")
    with saea.Study(PROBLEM, tmp_path / "a.db") as study:
        study.exclude(2)
        study.retry(2)
    assert statuses(run(simulate, 2, path=tmp_path / "a.db")) == ["ok", "failed"]


def in_two_steps(limit):
    problem = saea.Problem(rig.X, {"loss": "min"}, [f"mass <= {limit}"])
    steps = [{"command": ["echo", "mass = {{x}}"]}, {"command": ["echo", "loss = {{y}}"]}]
    return saea.Command(problem, steps=steps), problem


def test_stopped_runs_are_free_within_a_bound_and_go_on_under_a_looser_limit(tmp_path):
    solver, problem = in_two_steps(-1)
    stopped = rig.run(solver, 2, problem, path=tmp_path / "a.db").records
    assert [(one.status, one.cost) for one in stopped] == [("stopped", x) for x in (0, 0, 1, 1)]
    limit = sorted(one.design["x"] for one in stopped)[1] + 1e-3
    solver, problem = in_two_steps(limit)
    after = rig.run(solver, 4, problem, path=tmp_path / "a.db").records[:4]
    assert [one.status == "ok" for one in after] == [one.design["x"] < limit for one in stopped]
