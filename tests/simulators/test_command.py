import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import saea
from saea import InputError
from saea.backends.backend import Job
from saea.backends.opening import open_backend, run_once
from saea.record import Cause
from saea.simulators import assets


def write(folder, **files):
    for name, text in files.items():
        path = folder / name.replace("__", "/").replace("_", ".")
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


def test_a_run_folder(run, tmp_path):
    (tmp_path / "deck").write_bytes(b"\xef\xbb\xbf* \xb5m\r\nf = {{x}}\r\n\rend")
    write(tmp_path, case__a="a", case__b="{{x}}", mesh__m="m", one_dat="1", two_dat="2")
    outcome = run(
        "cat deck; echo warning >&2; echo changed > case/a",
        templates=["deck", "case/b"],
        files=["case", "*.dat"],
        links="mesh",
    )
    folder = Path(outcome.folder)
    assert (outcome.cause, outcome.outputs) == (None, {"f": 1.5})
    assert (folder / "deck").read_bytes() == b"\xef\xbb\xbf* \xb5m\r\nf = 1.5\r\n\rend"
    assert [(folder / name).read_text() for name in ("case/b", "two.dat")] == ["1.5", "2"]
    assert (tmp_path / "case/a").read_text() == "a"
    assert (folder / "mesh").readlink() == Path("../../mesh")
    assert (folder / "stderr.log").read_text() == "warning\n"
    assert json.loads((folder / "design.json").read_text()) == {"x": 1.5}


def test_a_wildcard_leaves_out_the_studys_own_files(command, tmp_path):
    write(tmp_path, a_dat="", s_runs__b_dat="", s_db="", s_html="", s_toml="")
    parts = command(["solver"], files=["*", "**/*.dat"]).fingerprint()
    assert [part for part in parts if part.startswith("file")] == ["file a.dat"]


def test_each_attempt_has_a_fresh_folder(run):
    first, second = (run("test ! -e mark && touch mark && echo f = 1") for _ in range(2))
    assert (first.cause, second.cause) == (None, None)
    assert [Path(each.folder).name for each in (first, second)] == ["0000", "0000-2"]


@pytest.mark.parametrize(
    "line", [["printf", "f = 1\n[%s]", "{{x}}"], r"printf 'f = 1\n[%s]' {{ x }}"]
)
def test_a_value_stays_one_argument_and_no_shell_sees_it(run, line):
    value = "a b; $HOME * 'c"
    problem = saea.Problem({"x": saea.Choice([value])}, {"f": "min"})
    assert f"[{value}]" in run(line, {"x": value}, problem=problem, shell=False).message


def test_the_environment_is_the_users_own(run, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    monkeypatch.setenv("odd.name", "kept")
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    outcome = run(["env", "-0"], env={"WIDTH": "{{x}}", "N": 4})
    printed = Path(outcome.folder, "stdout.log").read_text().rstrip("\0").split("\0")
    added = {"WIDTH": "1.5", "N": "4", "PWD": outcome.folder}
    assert dict(each.split("=", 1) for each in printed) == dict(os.environ) | added


def test_a_closed_pipe_ends_a_program_as_it_does_in_a_terminal(run):
    assert run("yes f = 1 | head -n 1").message == "stdout:\n  f = 1"


def test_stdin(run, tmp_path):
    write(tmp_path, deck="f = {{x}}")
    assert run(["cat"], templates="deck", stdin="deck").outputs == {"f": 1.5}
    assert run(["cat"]).reason == "missing output 'f'"  # it gets nothing, and does not hang
    assert run(["cat"], stdin="absent").cause is Cause.SETUP


def test_files_that_the_command_names_are_found_beside_the_study(command, tmp_path):
    script = "import helper, sys; print('f =', helper.K * float(open(sys.argv[1]).read()))"
    write(tmp_path, solver_py=script, helper_py="K = 2", data="3")
    simulator = command(["{{python}}", "solver.py", "data"])
    assert simulator({"x": 1.0}) == {"f": 6}
    assert simulator.fingerprint().keys() >= {"script solver.py", "script helper.py", "file data"}
    assert command("{{python}} solver.py data | cat")({"x": 1.0}) == {"f": 6}


@pytest.mark.parametrize(
    ("script", "options", "cause", "reason"),
    [
        ("exit 3", {}, Cause.ERROR, "exited with status 3"),
        ("exit 3", {"ok_exit": [0, 3]}, None, ""),
        ("exit 3", {"ok_exit": "any"}, None, ""),
        ("kill -SEGV $$", {"ok_exit": "any"}, Cause.ERROR, "crashed (SIGSEGV)"),
        ("kill -KILL $$", {}, Cause.MACHINE, "killed from outside (SIGKILL)"),
        ("sh -c 'kill -KILL $$'; exit $?", {}, Cause.MACHINE, "killed from outside (SIGKILL)"),
        ("echo it DIVERGED >&2", {"fail_if": "DIVERG"}, Cause.LOG, "matched: it DIVERGED"),
        ("echo no licence; exit 1", {"retry_if": "licence"}, Cause.MACHINE, "no licence"),
        ("echo waited for a licence", {"retry_if": "licence"}, None, ""),
        ("ls / > /dev/full", {}, Cause.MACHINE, "the disk is full"),
        ("no-such-solver-here", {}, Cause.SETUP, "status 127"),
    ],
)
def test_what_fails_a_run_whatever_it_printed(run, script, options, cause, reason):
    outcome = run(f"echo f = 1; {script}", **options)
    assert (outcome.cause, outcome.outputs) == (cause, {"f": 1})
    assert reason in outcome.reason


def test_a_failure_carries_the_solvers_words(run):
    outcome = run("echo Error: bad card; seq 50; echo F = 1; echo see the log >&2")
    assert outcome.reason == "missing output 'f'. Did you mean 'F'?"
    assert "Error: bad card" in outcome.message and "see the log" in outcome.message


@pytest.mark.parametrize(
    ("content", "mode", "advice"),
    [
        (None, 0, "there is no program"),
        (b"#!/bin/sh\n", 0o644, "chmod +x"),
        (b"#!/bin/sh\r\n", 0o755, "Windows line ends"),
        (b"echo\n", 0o755, "#!/bin/sh"),
    ],
)
def test_a_program_that_cannot_start_is_a_broken_set_up(run, tmp_path, content, mode, advice):
    if content:
        (tmp_path / "solver").write_bytes(content)
        (tmp_path / "solver").chmod(mode)
    outcome = run(["./solver"])
    assert outcome.cause is Cause.SETUP and advice in outcome.reason


def test_results_files_and_patterns_together(run):
    outcome = run(
        """echo f = 9; echo 'Drag: 2'; echo '{"f": 1}' > r{{run_id}}.json; echo 'T 3' > log""",
        results="r{{run_id}}.json",
        patterns={"drag": "Drag:", "t": {"pattern": r"T (\S+)", "file": "log"}},
    )
    assert outcome.outputs == {"f": 1, "drag": 2, "t": 3}


def test_an_old_results_file_is_never_read(run, tmp_path):
    write(tmp_path, out="f = 1")
    assert run(["true", "out"], results="out", files="o*").reason == "the run wrote no out"
    assert "stale" in run(["true"], results="out", templates="out").reason
    stale = run(["true"], results="{{study_dir}}/out")
    assert (stale.cause, stale.outputs) == (Cause.UNREADABLE, {})
    assert run("echo f = 22 > {{study_dir}}/out", results="{{study_dir}}/out").outputs == {"f": 22}


def test_a_timeout_ends_the_whole_tree(run, tmp_path, pids, gone):
    detach = f'{sys.executable} -ISc \'import os; os.setsid(); os.execlp("sleep", "s", "99")\''
    script = f"""
        trap 'echo told to stop; exit' TERM
        echo f = 1
        sleep 99 & echo $! >> pids
        ({detach} & echo $! >> pids)
        (trap '' TERM; exec sleep 99) & echo $! >> pids
        wait"""
    outcome = run(script, timeout=1)
    assert (outcome.cause, outcome.reason) == (Cause.ERROR, "timeout: no result after 1 s")
    assert "told to stop" in outcome.message
    assert gone(*pids(Path(outcome.folder, "pids"), 3))


@pytest.mark.parametrize(
    ("keep", "left"), [("all", ["0000", "0001"]), ("failed", ["0001"]), ("none", [])]
)
def test_folders_are_pruned_only_once_stored(command, tmp_path, keep, left):
    runs = tmp_path / "runs"
    workers = open_backend(command("echo f = 1; exit {{run_id}}", keep=keep), runs=runs)
    for id in (0, 1):
        workers.submit(Job(f"job-{id}", id, {"x": 1.0}))
        [(job, outcome)] = workers.wait()
        assert (runs / f"000{id}").is_dir() and bool(outcome.folder) == (f"000{id}" in left)
        workers.release(job)
    workers.close()
    assert sorted(each.name for each in runs.glob("*")) == left


def test_templates_and_files_are_read_once(command, tmp_path):
    write(tmp_path, deck="f = {{x}}\n", data="g = 1\n")
    simulator = command(["cat", "deck", "data"], templates="deck")
    write(tmp_path, deck="f = 0\n", data="g = 0\n")
    assert simulator({"x": 2.0}) == {"f": 2, "g": 1}


@pytest.mark.parametrize("edited", ["run.sh", "mesh/m", "big"])
def test_what_cannot_be_read_once_must_not_change(command, tmp_path, edited):
    write(tmp_path, run_sh="echo f = 1", mesh__m="m")
    (tmp_path / "big").write_bytes(bytes(assets.CARRIED + 1 if edited == "big" else 1))
    simulator = command(["sh", "run.sh"], links="mesh", files="big", keep="none")
    os.utime(tmp_path / edited, (0, 0))
    assert run_once(simulator, {"x": 1.0}, tmp_path / "runs").cause is None
    (tmp_path / edited).write_text("echo f = 2")
    outcome = run_once(simulator, {"x": 1.0}, tmp_path / "runs")
    assert outcome.cause is Cause.SETUP and "changed while the study ran" in outcome.reason


def test_the_fingerprint_names_what_changed_and_survives_a_move(problem, tmp_path):
    def fingerprint(base, flag="-a", **more):
        line = ["sh", "run.sh", flag, str(tmp_path / "calls.log")]
        options = {"templates": "deck", "files": "data", "links": "mesh"}
        return saea.Command(line, problem, base=base, **options, **more).fingerprint()

    base = tmp_path / "study"
    base.mkdir()
    write(base, run_sh="", deck="{{x}}", data="", mesh__m="")
    before = fingerprint(base)
    write(tmp_path, calls_log="an absolute path that is no script is the solver's business")
    assert fingerprint(shutil.copytree(base, tmp_path / "moved"), timeout=5, keep="none") == before
    assert {k for k, v in fingerprint(base, "-b").items() if before[k] != v} == {"command"}
    parts = {"run.sh": "script run.sh", "deck": "template deck", "data": "file data"}
    for name, part in (parts | {"mesh/m": "file mesh"}).items():
        (base / name).write_text("{{x}} " if name == "deck" else "new")
        after = fingerprint(base)
        assert {key for key in after if after[key] != before[key]} == {part}
        before = after


@pytest.mark.parametrize(
    ("line", "options", "message"),
    [
        ([], {}, "command is empty"),
        (["solver", ">", "out"], {}, "shell = true"),
        ("solver in|tee out", {"shell": False}, "shell = true"),
        ("solver 'in", {"shell": False}, "no closing quotation"),
        (["solver", "{{y}}"], {}, "{{y}} is not a variable"),
        (["solver", "deck"], {}, 'List it under templates = ["deck"]'),
        (["solver"], {"templates": "dekc"}, "Did you mean 'deck'?"),
        (["solver"], {"files": "."}, "holds the study itself"),
        (["solver"], {"links": "deck", "results": "deck"}, "each run writes"),
        (["solver"], {"links": "case", "templates": "case/a"}, "share a place"),
        (["solver"], {"fail_if": "("}, "no regular expression"),
        (["solver"], {"ok_exit": "zero"}, "ok_exit must be"),
        (["solver"], {"protocol": "dakota", "responses": ["g"]}, "responses lacks 'f'"),
    ],
)
def test_mistakes(command, tmp_path, line, options, message):
    write(tmp_path, deck="{{x}}", case__a="")
    with pytest.raises(InputError) as error:
        command(line, **options)
    assert message in str(error.value)


def test_a_quoted_operator_is_an_argument(command):
    assert command("sh -c 'echo f = 1 | cat' '>'", shell=False)({"x": 1.0}) == {"f": 1}


def test_a_formula_is_one_argument_and_fails_only_the_design_where_it_has_no_value(run):
    line = "echo f = {{ 3 / x }}"
    assert run(line, shell=False).outputs == {"f": 2}
    outcome = run(line, {"x": 0.0}, shell=False)
    assert outcome.cause is Cause.ERROR and "no finite value at x = 0.0" in outcome.reason


def test_a_formula_in_a_file_that_is_no_template_is_refused(command, tmp_path):
    write(tmp_path, deck="{{x / 2}}")
    with pytest.raises(InputError, match="List it under templates"):
        command(["solver", "deck"])


def test_brackets_in_a_folders_name_are_no_wildcard(problem, tmp_path):
    (tmp_path / "[v2]").mkdir()
    write(tmp_path / "[v2]", inc__a_txt="", inc__b_txt="")
    solver = saea.Command(["solver"], problem, base=tmp_path / "[v2]", files="inc/[a]*.txt")
    assert list(solver.inputs.files) == ["inc/a.txt"]


@pytest.mark.parametrize(
    "results", ["{{study_dir}}/out", "{{run_dir}}/../out", "a/../../out", "/tmp/out", "mesh/out"]
)
def test_runs_at_once_never_share_a_results_file(command, tmp_path, results):
    write(tmp_path, mesh__m="")
    solver = command(["solver"], results=results, links="mesh")
    with ThreadPoolExecutor(2) as two, ThreadPoolExecutor(1) as one:
        for way in ({"workers": 4}, {"executor": two}):
            with pytest.raises(InputError, match="would all write"):
                open_backend(solver, **way)
        for way in ({}, {"executor": one}, {"executor": two, "workers": 1}):
            open_backend(solver, **way).close()


@pytest.mark.parametrize("results", ["out", "{{run_dir}}/out", "../{{run_id}}", "/tmp/{{x}}.out"])
def test_a_results_file_of_a_runs_own_allows_workers(command, results):
    backend = open_backend(command(["solver"], results=results), workers=4)
    assert backend.slots == 4
    backend.close()
