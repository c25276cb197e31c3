import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import saea
from saea.simulators import shell

needs_bash = pytest.mark.skipif(not shutil.which("bash"), reason="bash is not on PATH")
AWKWARD = 'a  b\'; "$(touch ran)" `touch ran` * \\ $HOME\nEND\n#'
SCRIPTS = {  # each prints the value, and after it what stands here
    "printf %s {{v}}": "",
    'printf %s "{{v}}"': "",
    "printf %s '{{v}}'": "",
    """printf %s "{{v}}'s" """: "'s",
    r"""printf %s {{v}}\'; printf %s '"'""": "'\"",
    'x="$(printf %s. {{v}})"; printf %s "$x"': ".",
    """x="$(printf %s '{{v}}' "it's")"; printf %s "$x" """: "it's",
    """x="$(echo "it's")"; printf %s '{{v}}'""": "",
    'x=`printf %s. {{v}}`; printf %s "$x"': ".",
    """printf %s "`printf %s. '{{v}}'`" """: ".",
    "# don't\nprintf %s '{{v}}' # {{v}}": "",
    ": a#b $# '#'; printf %s '{{v}}'": "",
    'cat <<END\n{{v}} it\'s "so"\nEND': ' it\'s "so"\n',
    "cat <<-END | cat\n\t$(printf %s. '{{v}}')\n\tEND": ".\n",
    ": <<'A' <<B\nit's\nA\n\"\nB\nprintf %s '{{v}}'": "",
    ": $((1 << 2))\nprintf %s '{{v}}'": "",
    "f() { printf %s {{v}}; }; f other": "",
    'printf %s "$(case a in a) printf %s. {{v}};; esac)"': ".",
    'printf %s "${absent:-{{v}}}"': "",
}


def printed(program, script, value, folder):
    argv = shell.command(program, script, {"v": value})
    return subprocess.check_output(argv, cwd=folder).decode()


@pytest.mark.parametrize("program", ["/bin/sh", pytest.param("bash", marks=needs_bash)])
@pytest.mark.parametrize("script", SCRIPTS)
def test_a_value_stays_text_wherever_it_stands(program, script, tmp_path):
    for value in (AWKWARD, "mild steel", "", "plain"):
        assert printed(program, script, value, tmp_path) == value + SCRIPTS[script]
    assert not list(tmp_path.iterdir())


@settings(max_examples=60, deadline=None)
@given(st.text(" \n'\"\\$`(){}#*;|&<~!é"), st.sampled_from(list(SCRIPTS)))
def test_any_value_does(tmp_path_factory, value, script):
    folder = tmp_path_factory.getbasetemp()
    assert printed("/bin/sh", script, value, folder) == value + SCRIPTS[script]


@pytest.mark.parametrize("script", ["cat <<'END'\n{{m}}\nEND", "echo \\{{m}}", "echo ${{m}}"])
def test_a_value_that_cannot_stay_text_is_refused_before_any_run(command, script):
    command(script, saea.Problem({"m": saea.Choice(["steel", "iron"])}, {"f": "min"}))
    with pytest.raises(saea.InputError, match="'cast iron' cannot stay text"):
        command(script, saea.Problem({"m": saea.Choice(["steel", "cast iron"])}, {"f": "min"}))


def test_a_shell_in_a_list_of_arguments_is_a_shell_too(run):
    problem = saea.Problem({"m": saea.Choice([AWKWARD])}, {"f": "min"})
    line = ["sh", "-c", 'printf %s {{m}} "$1" > got; echo f = 1', "sh", "{{m}}"]
    folder = Path(run(line, {"m": AWKWARD}, problem=problem).folder)
    assert (folder / "got").read_text() == 2 * AWKWARD and not (folder / "ran").exists()


@needs_bash
@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("crash | cat", 139),
        ("crash | cat | cat # why not", 139),
        ("crash | tee log; cat log", 139),
        ("x=$(crash | cat) && echo $x", 139),
        ("stop | tee log", 1),
        ("stop | tee log && cat log", 1),
        ("(cd . && stop | tee log)", 1),
        ("trap 'rm log' EXIT; stop | tee log", 1),
        ("if true; then stop | cat; fi", 1),
        ("stop | grep f", 1),
        ("echo f = 1 | grep g", 1),
        ("yes f = 1 | head -n 1", 0),
        ("set -eu; yes | head -n 1 > log; echo f = 1", 0),
        ("yes | grep -q y && echo f = 1", 0),
        ("if yes | grep -q y; then echo f = 1; fi", 0),
        ("(yes | head -n 1 > log) && echo f = 1", 0),
        ("echo f = 1; echo a | grep warning | wc -l > log", 0),
        ("ls absent 2> /dev/null | xargs rm -f; echo f = 1", 0),
        ("echo f = 1; ! echo a | grep -q b", 0),
        ("echo f = 1; stop | grep -q g || true", 0),
        ("case a in a|b) true && echo f = 1;; esac", 0),
        ("echo 1 | while read n; do true && echo f = $n; done", 0),
        ("echo a | cat > log; false; echo f = $?", 0),
        ("echo f = 1 | cat; exit 4", 4),
    ],
)
def test_a_pipe_hides_no_failure_and_adds_none(script, status, tmp_path):
    programs = "crash() { sh -c 'echo f = 1; kill -SEGV $$'; }; stop() { echo f = 1; return 1; }\n"
    argv = shell.command("/bin/sh", programs + script, {})
    with (tmp_path / "printed").open("w") as log:
        assert subprocess.call(argv, cwd=tmp_path, stdout=log, stderr=log) == status
    assert status or (tmp_path / "printed").read_text() == "f = 1\n"


@pytest.mark.parametrize("line", [r'echo "a\tb" {c,d}', "echo -n a", "a=1; (a=2); echo $a"])
def test_a_pipe_changes_nothing_else_about_the_shell(line, tmp_path):
    assert printed("/bin/sh", f"{line} | cat", "", tmp_path) == printed(
        "/bin/sh", line, "", tmp_path
    )


@needs_bash
def test_a_crash_before_a_pipe_fails_the_run_unless_its_status_is_allowed(run):
    assert "139" in run("sh -c 'echo f = 1; kill -SEGV $$' | cat").reason
    assert run("(echo f = 1; exit 2) | cat", ok_exit=[0, 2]).cause is None
