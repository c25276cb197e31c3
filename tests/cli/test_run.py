"""`saea run` and its companions on a real external command."""

import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import saea
from saea.cli.main import main
from saea.history.status import read_status
from tests.rig import designs, statuses, until

STUDY = """
budget = {budget}
workers = {workers}
seed = 1
method = "nsga2"
constraints = [{constraints}]
[variables]
x = {{ low = 0, high = 1 }}
y = {{ low = 0, high = 1 }}
[objectives]
cost = "min"
loss = "min"
[simulator]
command = ["{program}", "solver.sh"]
templates = ["solver.sh"]
"""
# Call N waits while the file `hold` names it, and fails if `fail` does. They stand for the world
# outside, so the solver finds them by the environment.
SOLVER = """cd "$CONTROLS"
echo "$$ {{{{x}}}}" >> calls
n=$(grep -n "^$$ " calls | cut -d: -f1)
while grep -qx "$n" hold; do sleep 0.05; done
if grep -qx "$n" fail; then echo "no licence for SOLVER" >&2; exit 3; fi
echo "cost = {{{{x}}}}"; echo "loss = {{{{y}}}}"
"""


def write(budget=4, workers=1, program="sh", constraints="", hold=(), fail=()):
    Path("s.toml").write_text(STUDY.format(**locals()))
    Path("solver.sh").write_text(SOLVER.format())
    Path("calls").touch()
    for name, numbers in (("hold", hold), ("fail", fail)):
        Path(name).write_text("".join(f"{n}\n" for n in numbers))


def calls():
    return [line.split() for line in Path("calls").read_text().splitlines()]


def solver_of(call):
    return int(calls()[call - 1][0])


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, and returns what it printed."""

    def invoke(line, code=0):
        monkeypatch.setattr(sys, "argv", ["saea", *line.split()])
        with pytest.raises(SystemExit) as caught:
            main()
        printed = "".join(capsys.readouterr())
        assert caught.value.code == code, printed
        return printed

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CONTROLS", str(tmp_path))
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # Typer replaces it
    yield invoke
    Path("hold").write_text("")


@pytest.fixture
def start(cli):
    """Starts `saea run` in a process group of its own, as a shell would."""

    def spawn(line="run s.toml", **streams):
        streams = streams or {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = [sys.executable, "-m", "saea", *line.split()]
        started.append(subprocess.Popen(command, text=True, start_new_session=True, **streams))
        return started[-1]

    started = []
    yield spawn
    for process in started:
        with process:
            process.kill()


def test_run_writes_plain_lines_and_a_report_then_resumes_and_extends(cli):
    write(fail=[2])
    printed = cli("run s.toml")
    assert "run 2 failed" in printed and "4/4 done, 0 running, 1 failed, front" in printed
    assert "\x1b" not in printed and "Recommended design" in printed and Path("s.html").exists()
    cli("run s.toml")
    assert len(calls()) == 4
    cli("run s.toml --budget 6")
    cli("exclude s.toml 1")
    status = json.loads(cli("status s.toml --json"))
    counts = [status[key] for key in ("state", "budget", "done", "ok", "failed", "excluded")]
    assert len(calls()) == 6 and counts == ["finished", 6, 6, 4, 1, 1]
    assert status["front"] == len(saea.load("s.db").front)
    assert "1 failure, last run 2" in cli("status s.db")


def test_retry_reruns_only_failed_or_named_runs_within_the_budget(cli):
    write(fail=[2, 3])
    cli("run s.toml")
    before = designs(saea.load("s.db"))
    write(budget=9)
    cli("retry s.toml")
    assert statuses(saea.load("s.db")) == ["ok"] * 4 and len(calls()) == 6
    assert "No run has failed" in cli("retry s.toml")
    cli("exclude s.db 4 --reason bogus")
    assert 4 not in set(saea.load("s.db").front.id)
    cli("retry s.toml 4")
    result = saea.load("s.db")
    assert designs(result) == before and statuses(result) == ["ok"] * 4 and len(calls()) == 7
    assert "no run 9" in cli("exclude s.toml 9", 1)


def test_a_changed_template_must_be_kept_or_set_aside(cli):
    write()
    cli("run s.toml")
    for flag, budget, total in (("--keep", 5, 5), ("--set-aside", 2, 7)):
        Path("solver.sh").write_text(Path("solver.sh").read_text() + "true\n")
        printed = cli("run s.toml", 1)
        assert "solver.sh changed" in printed and f"saea run s.toml {flag}" in printed
        cli(f"run s.toml {flag} --budget {budget}")
        assert len(calls()) == total and len(saea.load("s.db").records) == budget
    assert "5/5 done" in cli("status s.aside-1.db")


def test_readers_go_by_the_study_file_as_it_is_now(cli):
    write()
    cli("run s.toml")
    best = saea.load("s.db").evaluations.x.max()
    write(constraints=f'"cost >= {best}"')
    assert f"{best}" in cli("pick s.toml --json")
    write(constraints="oops")
    assert "as it was last run" in cli("pick s.toml")


def test_a_missing_program_and_an_outage_stop_the_study_until_they_are_mended(cli):
    write(budget=16, program="no-such-solver")
    assert "no-such-solver" in cli("run s.toml", 1)
    write(budget=16, fail=range(13, 99))
    printed = cli("run s.toml", 1)
    assert "no licence for SOLVER" in printed and "go on with: saea run s.toml" in printed
    assert read_status(Path("s.db")).done == 12 and "no licence for SOLVER" in cli("status s.toml")
    write(budget=16)
    cli("run s.toml")
    assert statuses(saea.load("s.db")) == ["ok"] * 16


def test_max_time_says_how_to_go_on(cli):
    write()
    assert "Go on with: saea run s.toml --budget 900" in cli(
        "run s.toml --budget 900 --max-time 0.01s"
    )


def test_mistakes_get_one_line(cli):
    assert "no study at nothing.toml" in cli("status nothing.toml", 1)
    write()
    assert "Start it with: saea run s.toml" in cli("stop s.toml", 1)
    assert "needs the study file" in cli("run s.db", 1)
    assert "not both" in cli("run s.toml --keep --set-aside", 1)
    assert not Path("s.db").exists()


def test_runs_that_outlive_a_killed_coordinator_are_collected(cli, start, gone):
    write(budget=6, workers=2, hold=[3, 4])
    coordinator = start()
    until(lambda: len(calls()) == 4)
    for command in ("run s.toml", "exclude s.toml 1"):
        assert f"in use by process {coordinator.pid}" in cli(command, 1)
    assert "2/6 done, 2 running" in cli("status s.toml")
    os.killpg(coordinator.pid, signal.SIGKILL)
    coordinator.wait()
    assert "was killed" in cli("status s.toml")
    Path("draft").write_text("4\n")  # one ends with no coordinator, and one under the next
    Path("draft").replace("hold")
    until(lambda: gone(solver_of(3)))
    coordinator = start()
    until(lambda: len(calls()) == 6)
    Path("hold").write_text("")
    assert coordinator.wait() == 0
    assert statuses(saea.load("s.db")) == ["ok"] * 6 and len(calls()) == 6


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_solver_and_leaves_a_report(number, cli, start, gone):
    write(hold=[3])
    coordinator = start()
    until(lambda: len(calls()) == 3)
    os.killpg(coordinator.pid, number)
    printed = coordinator.communicate()[0]
    assert coordinator.returncode == 128 + number and "Traceback" not in printed
    assert "Go on with: saea run s.toml" in printed and Path("s.html").exists()
    assert statuses(saea.load("s.db")) == ["ok", "ok", "pending"]
    assert gone(solver_of(3))
    cli("run s.toml")
    assert statuses(saea.load("s.db")) == ["ok"] * 4 and calls()[3][1] == calls()[2][1]


def test_on_a_terminal_it_asks_about_a_change_shows_a_bar_and_stops_on_request(
    cli, start, monkeypatch
):
    def shown(text):
        while text not in "".join(screen):
            screen.append(os.read(near, 4096).decode(errors="replace"))

    write(budget=2)
    cli("run s.toml")
    write(budget=9, workers=2, hold=[3, 4])
    Path("solver.sh").write_text(Path("solver.sh").read_text() + "true\n")
    monkeypatch.setenv("TERM", "xterm")
    screen, (near, far) = [], pty.openpty()
    coordinator = start(stdin=far, stdout=far, stderr=far)
    os.close(far)
    shown("Type keep, set-aside or quit")
    os.write(near, b"keep\n")
    shown("2/9 done, 2 running, 0 failed, front")
    until(lambda: len(calls()) == 4)  # the bar counts a run before the study's file does
    assert "after the 2 runs under way" in cli("stop s.toml")
    shown("Waiting for 2 runs")
    Path("hold").write_text("")
    shown("Go on with: saea run s.toml")
    assert coordinator.wait() == 0 and statuses(saea.load("s.db")) == ["ok"] * 4
    os.close(near)
    assert "not running" in cli("stop s.toml")


@pytest.mark.parametrize("line", ["--help", "status s.toml", "status s.toml --json"])
def test_help_and_status_import_no_heavy_library(line, cli):
    write(budget=1)
    cli("run s.toml")
    command = [sys.executable, "-X", "importtime", "-m", "saea", *line.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {row.split("|")[-1].strip().split(".")[0] for row in log.splitlines()}
    heavy = {"numpy", "pandas", "scipy", "sklearn", "pymoo", "moocore", "plotly", "rich"}
    assert "typer" in imported and not imported & heavy


def test_the_report_goes_beside_a_users_page_and_stays_there(cli):
    write(budget=2)
    Path("s.html").write_text("<h1>Notes on saea</h1>")
    assert "s.saea.html\n" in cli("run s.toml")
    assert "s.saea.html\n" in cli("run s.toml --budget 3")
    assert "3 of 3 evaluations" in Path("s.saea.html").read_text("utf-8")
    assert cli("report s.toml") == "Wrote s.saea.html\n"
    assert Path("s.html").read_text() == "<h1>Notes on saea</h1>"
    assert len(list(Path().glob("*.html"))) == 2


def edit(old, new, file="s.toml"):
    Path(file).write_text(Path(file).read_text().replace(old, new))


def test_cases_are_added_and_one_run_of_a_design_is_corrected(cli):
    write(budget=2)
    cli("run s.toml")
    edit("[objectives]", "[cases]\ncold = { temp = 0 }\nhot = { temp = 90 }\n[objectives]")
    assert "--previous-case cold" in cli("run s.toml", 1)
    assert "are now of case hot" in cli("run s.toml --previous-case hot")
    assert "retry s.toml 2 --case hot" in cli("exclude s.toml 2 --case hot")
    assert "no case 'warm'" in cli("retry s.toml 2 --case warm", 1)
    assert "run 2 (hot) ok" in cli("retry s.toml 2 --case hot") and len(calls()) == 3


def test_a_study_file_says_what_to_learn_from(cli):
    write(budget=2)
    edit("seed = 1", 'seed = 1\nlearn_from = ["old.csv"]')
    assert "no study or table at" in cli("run s.toml", 1) and not calls()
    Path("old.csv").write_text("x,cost\n0.5,1\n")
    cli("run s.toml")
    assert list(saea.load("s.db").sources) == ["old.csv"]
    edit('learn_from = ["old.csv"]', "")
    edit("loss = ", "loss = 1", "solver.sh")
    cli("run s.toml --set-aside")
    assert list(saea.load("s.db").sources) == ["s.aside-1.db"]


def test_verify_measures_a_yield_and_goes_on_after_a_kill(cli, start):
    write(budget=1, constraints='"cost <= 0.52"', hold=[4])
    edit("x = { low = 0, high = 1 }", "x = { low = 0.5, high = 0.5, tolerance = 0.3 }")
    cli("run s.toml")
    process = start("verify s.toml 1 -n 8")
    until(lambda: len(calls()) == 4)
    process.kill()
    process.wait()
    assert "6 left to verify" in cli("status s.toml")
    Path("hold").write_text("")
    printed = cli("verify s.toml 1 -n 8 --workers 2")
    missed = sum(float(x) > 0.52 for _, x in calls())
    assert f"({8 - missed} of 8 copies" in printed and f"{missed} missed cost <= 0.52" in printed
    found = json.loads(cli("verify s.db 1 -n 8 --json"))
    assert (found["missed"], found["left"], len(calls())) == ({"cost <= 0.52": missed}, 0, 9)
    assert read_status(Path("s.db")).stopped == "The budget is spent."


def test_every_command_knows_which_values_of_a_case_the_solver_gets(cli):
    write(budget=2, constraints='"cost <= most"')
    edit("[objectives]", "[cases]\ncold = { most = 2 }\n[objectives]")
    edit('echo "cost', '# {{case}}\necho "cost', "solver.sh")
    cli("run s.toml")
    edit("most = 2", "most = -1")
    assert "No feasible design" in cli("pick s.toml", 1)
    edit("cold = { most = -1 }", "hot = { most = 2 }")
    assert "cold is now hot" in cli("exclude s.toml 1", 1)
