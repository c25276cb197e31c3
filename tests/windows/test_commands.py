import json
import os
import sys
from pathlib import Path

import pytest

import saea
from saea.backends.opening import run_once
from saea.record import Cause
from saea.simulators.fingerprint import fingerprint

SHOW = "import json, sys; json.dump(sys.argv[1:], open('got', 'w')); print('f = 1')"
VALUES = [
    "mild steel",
    "a & echo ran > ran",
    "(a|b) <c> x^2",
    "a=b,c;d",
    "",
    "it's ΔT",
    "C:\\a b\\",
]
TREE = """
import os, signal, subprocess, sys, time
signal.signal(signal.SIGBREAK, signal.SIG_IGN)
print(os.getpid(), file=open("pids", "a"), flush=True)
if len(sys.argv) < 3:  # the child starts a detached grandchild, and leaves it an orphan
    detached = subprocess.DETACHED_PROCESS
    subprocess.Popen([sys._base_executable, *sys.argv, "x"], creationflags=detached)
if len(sys.argv) != 2:
    time.sleep(300)
"""


def write(folder, **files):
    for name, text in files.items():
        path = folder / name.replace("__", "/").replace("_", ".")
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


def choosing(*values):
    return saea.Problem({f"v{i}": saea.Choice([x]) for i, x in enumerate(values)}, {"f": "min"})


def test_a_run_folder(run, tmp_path):
    write(tmp_path, deck="f = {{x}}\n", case__a="a", mesh__m="g = 2\n", big="h = 3\n")
    line = r"type deck & type mesh\m & type big & echo warning 1>&2"
    outcome = run(line, templates="deck", files="case", links=["mesh", "big"])
    assert (outcome.cause, outcome.outputs) == (None, {"f": 1.5, "g": 2, "h": 3})
    assert Path(outcome.folder, "case/a").read_text() == "a"
    assert Path(outcome.folder, "stderr.log").read_text().strip() == "warning"


@pytest.mark.parametrize(
    "line",
    [
        ["{{python}}", "show.py"],
        ["solve.bat"],
        ["solve"],
        [r".\bin\solve.cmd"],
        ["cmd", "/c", "solve.bat"],
        "{{python}} show.py",
        "solve.bat",
    ],
    ids=str,
)
def test_a_value_stays_one_argument_and_text(run, tmp_path, line):
    batch = f'@"{sys.executable}" -c "{SHOW}" %*'
    write(tmp_path, show_py=SHOW, solve_bat=batch, bin__solve_cmd=batch)
    problem = choosing(*VALUES)
    design = dict(zip(problem.variables, VALUES, strict=True))
    places = [f"{{{{{name}}}}}" for name in design]
    line = " ".join([line, *places]) if isinstance(line, str) else [*line, *places]
    outcome = run(line, design, problem=problem)
    assert outcome.cause is None, outcome
    assert json.loads(Path(outcome.folder, "got").read_text()) == VALUES
    assert not Path(outcome.folder, "ran").exists()


@pytest.mark.parametrize("value", ['2" pipe', "%PATH%", "!PATH!", "a\nb"])
def test_what_cmd_would_interpret_is_refused_but_reaches_a_program(run, command, tmp_path, value):
    write(tmp_path, show_py=SHOW, solve_bat="")
    for line in (["solve", "{{v0}}"], ["cmd", "/c", "echo", "{{v0}}"], "echo {{v0}}"):
        with pytest.raises(saea.InputError, match="cannot stay text"):
            command(line, choosing(value))
    outcome = run(["{{python}}", "show.py", "{{v0}}"], {"v0": value}, problem=choosing(value))
    assert json.loads(Path(outcome.folder, "got").read_text()) == [value]


def test_a_command_in_one_string_keeps_its_backslashes(run, tmp_path):
    write(tmp_path, bin__solve_bat="@echo f = %1")
    assert run(r"bin\solve.bat {{x}}", shell=False).outputs == {"f": 1.5}
    write(tmp_path, bin__alone_bat="@echo f = 2")
    assert run(r"cmd /c bin\alone.bat", shell=False).outputs == {"f": 2}


def test_the_environment_is_the_users_own(run, tmp_path):
    write(tmp_path, tools__solver_bat='@"%PYTHON%" -c "%CODE%"')
    code = "import json, os; json.dump(dict(os.environ), open('got', 'w'))"
    env = {"Path": f"{tmp_path / 'tools'};{os.environ['PATH']}", "PYTHON": "{{python}}"}
    outcome = run(["solver"], env=env | {"code": code, "Width": "{{x}}"})
    got = json.loads(Path(outcome.folder, "got").read_text())
    assert (got["WIDTH"], got["PATH"]) == ("1.5", env["Path"])
    assert got["SYSTEMROOT"] == os.environ["SYSTEMROOT"] and "__PYVENV_LAUNCHER__" not in got


@pytest.mark.parametrize(
    ("status", "options", "cause", "reason"),
    [
        (3, {}, Cause.ERROR, "exited with status 3"),
        (137, {}, Cause.ERROR, "exited with status 137"),
        (-1, {}, Cause.ERROR, "exited with status -1"),
        (-1, {"ok_exit": [0, -1]}, None, ""),
        (0xC0000005 - 2**32, {"ok_exit": "any"}, Cause.ERROR, "access violation"),
        (0xC0000135 - 2**32, {}, Cause.SETUP, "needs a DLL"),
        (9009, {}, Cause.SETUP, "cannot be run"),
    ],
)
def test_the_status_of_a_batch_file(run, tmp_path, status, options, cause, reason):
    write(tmp_path, solve_bat=f"@echo f = 1\n@exit /b {status}")
    outcome = run(["solve.bat"], **options)
    assert (outcome.cause, outcome.outputs) == (cause, {"f": 1}) and reason in outcome.reason


def test_a_true_crash_ends_without_a_dialog(run):
    code = "import faulthandler; print('f = 1', flush=True); faulthandler._read_null()"
    outcome = run(["{{python}}", "-c", code], ok_exit="any", timeout=60)
    assert "access violation" in outcome.reason


def test_a_program_that_cannot_start_is_a_broken_set_up(run, tmp_path):
    write(tmp_path, solver_py="print('f = 1')")
    for program, advice in (("absent", "there is no program"), ("solver.py", "its interpreter")):
        outcome = run([program])
        assert outcome.cause is Cause.SETUP and advice in outcome.reason


def test_a_timeout_ends_the_whole_tree(run, tmp_path, pids, gone):
    write(tmp_path, tree_py=TREE, solve_bat="@echo f = 1\n@%1 %2")
    outcome = run(["solve.bat", "{{python}}", "tree.py"], timeout=8)
    assert (outcome.cause, outcome.reason) == (Cause.ERROR, "timeout: no result after 8 s")
    assert gone(*pids(Path(outcome.folder, "pids"), 3))


def test_what_a_good_run_leaves_in_the_background_goes_on(run, tmp_path, pids, gone):
    write(tmp_path, tree_py=TREE)
    outcome = run(["{{python}}", "tree.py", "x"])
    _, daemon = pids(Path(outcome.folder, "pids"), 2)
    assert not gone(daemon)
    os.kill(daemon, 9)


def test_output_in_the_code_page_of_the_system(run):
    code = "import os; os.write(1, 'größe = 2\\r\\nf = 1\\r\\n'.encode({!r}))"
    for encoding in ("mbcs", "utf-8"):
        assert run(["{{python}}", "-c", code.format(encoding)]).outputs == {"größe": 2, "f": 1}


def test_steps_and_a_dakota_driver(run, command, tmp_path):
    write(tmp_path, driver_bat="@call helper %2", helper_bat="@type mesh\\size > %1")
    mesh = {"name": "mesh", "command": r"mkdir mesh && echo {{x}} > mesh\size", "shell": True}
    outcome = run(None, steps=[mesh, {"command": ["driver"], "protocol": "dakota"}])
    assert (outcome.cause, outcome.outputs) == (None, {"f": 1.5})
    with pytest.raises(saea.InputError, match="Rename the step"):
        command(None, steps=[mesh | {"name": "aux"}])


def test_results_by_a_wildcard_and_on_another_drive(run, command, tmp_path, share):
    line = r"mkdir post\2 post\10 & echo f = 2 > post\2\out & echo f = 10 > post\10\out"
    assert run(line, results="post/*/out").outputs == {"f": 10}
    far = f"{share}\\{{{{run_id}}}}.txt"
    simulator = command(f'echo f = 3 > "{far}"', results=far)
    outcome = run_once(simulator, {"x": 1.0}, tmp_path / "runs")
    assert outcome.outputs == simulator.rules.reread(Path(outcome.folder)).outputs == {"f": 3}


def test_results_are_tied_to_a_batch_file_and_its_helpers(command, problem, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # where Windows would find it as if it were installed
    write(tmp_path, solve_bat='@call "%~dp0Lib\\Helper.bat"', lib__helper_bat="")
    simulator = command(["solve"])
    assert "script solve.bat" in simulator.fingerprint()
    assert "file lib/helper.bat" in fingerprint(simulator, problem).files
