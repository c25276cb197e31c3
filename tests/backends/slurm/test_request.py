import pytest

import saea
from saea.studyfile.reading import load_study_file


@pytest.mark.parametrize(
    ("time", "minutes"), [("4h", 240), (61, 2), ("5s", 1), ("2-00:30:00", 2910)]
)
def test_the_time_is_rounded_up_to_minutes(time, minutes):
    assert saea.Slurm(time).arguments({}) == [f"--time={minutes}"]


@pytest.mark.parametrize(
    "options",
    [
        ["-plong", "--comment=a b", "--exclusive"],
        ["-p", "long", "--comment", "a b", "--exclusive"],
        ["-p long", "--comment a b", "--exclusive"],
        "-p long --comment 'a b' --exclusive",
    ],
)
def test_an_option_and_its_value_become_one_argument(options):
    assert saea.Slurm(options=options).arguments({}) == ["-plong", "--comment=a b", "--exclusive"]


@pytest.mark.parametrize(
    "option",
    ["job.sh", "--", "", 4, "-J x", "--out=x", "-ox", "--wait", "--array=1-9", "--wrap ls", "-t5"],
)
def test_an_option_that_would_lose_the_job_is_refused(option):
    with pytest.raises(saea.InputError, match="options: "):
        saea.Slurm("1h", ["--ntasks=2", option])


def test_options_that_only_start_like_a_refused_one_pass():
    options = ["--wait-all-nodes=1", "--time-min=5", "--cluster-constraint=a", "--exclusive"]
    assert saea.Slurm("1h", options).options == options


def test_a_study_file_has_a_slurm_table(tmp_path):
    def load(table):
        lines = "variables.x = { low = 0, high = 1 }\nobjectives.f = 'min'\ncases.a = { n = 4 }"
        (tmp_path / "s.toml").write_text(f"{lines}\n{table}")
        return load_study_file(tmp_path / "s.toml").slurm

    assert load("") is None
    assert load("[slurm]").arguments({}) == []
    slurm = load("[slurm]\ntime = 01:00:00\noptions = ['-n{{n}}']\nsetup = 'module load a'")
    assert (slurm.arguments({"n": 4}), slurm.setup) == (["--time=60", "-n4"], ["module load a"])
    mistakes = {
        "partition = 'long'": r'slurm.partition: .* options = \["--partition=long"\]',
        "walltime = '1h'": "slurm.walltime: .*time",
        "time = '1:30'": "slurm.time must be",
        "options = ['-n{{m}}']": "slurm.options: {{m}} is not a variable",
        "workers = 4": "Move it to the top",
    }
    for line, message in mistakes.items():
        with pytest.raises(saea.InputError, match=message):
            load(f"[slurm]\n{line}")
