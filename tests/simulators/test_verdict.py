import errno
import tracemalloc

import pytest

from saea import InputError
from saea.record import Cause
from saea.simulators import alarms, logs
from tests.simulators.reading import finish, judged, leave, rules_for

FATAL = """\
*** FATAL ERROR: solution diverged
--> FOAM FATAL IO ERROR: (openfoam-2312)
 *** USER FATAL MESSAGE 9137 (SEKRRS)
   **  Fatal  ** Program terminates
2027-01-02 10:00:00 [FATAL] mesh is inverted
FATAL negative volume in cell 12
Fatal error at node: 17
Fatal Error: Unknown subcircuit
The solver stopped due to a fatal error.
2 fatal errors, 0 warnings
Number of fatal errors: 3
Aborting because of a fatal error
t = 1.0 FATAL ERROR: determinant = 0
FATAL ERROR: 0 elements in the mesh
 *ERROR in e_c3d: nonpositive jacobian
 *** ERROR ***    CP = 1.2   TIME= 10:00:00
***ERROR: TOO MANY ATTEMPTS MADE FOR THIS INCREMENT
ERROR: the mesh could not be made
Error: the solution diverged at t = 0.5
Segmentation fault (core dumped)
forrtl: severe (174): SIGSEGV
Fortran runtime error: End of file
Traceback (most recent call last):
tran simulation(s) aborted
Abaqus/Analysis exited with errors
 E r r o r   t e r m i n a t i o n"""
HARMLESS = """\
0 fatal errors
No fatal errors were found
Completed with 3 warnings and no fatal error
Finished without fatal errors
Fatal errors: 0, warnings: 3
Fatal error count ........ 0
FATAL ERRORS: none
 NUMBER OF FATAL MESSAGES ENCOUNTERED=   0
A non-fatal error was met
Checking for fatal errors
abort on fatal error = true
max fatal errors: 10
fatal_errors = 1
fatal = 0.3
gcc -Wl,--fatal-warnings
Fatal error handler installed
Warning: this may become a fatal error
fatal: not a git repository (or any of the parent directories): .git
no errors
error = 1e-6
ERROR = 3
ERROR: 1.0E-06
Error: 0.003 (converged)
relative error: 2e-3
*** ERROR ESTIMATE ***
 ITER   ERROR   NORM
time step continuity errors : sum local = 1e-9
ERROR: ld.so: object 'a.so' from LD_PRELOAD cannot be preloaded: ignored.
ERROR: Node N001 is floating and connected to current source I1
Error: measure  bad  when(WHEN) : out of interval
Warning: singular matrix:  check node out
Warning: Dynamic gmin stepping failed
trapFpe: Floating point exception trapping enabled (FOAM_SIGFPE).
Note: The following floating-point exceptions are signalling: IEEE_DIVIDE_BY_ZERO
The run stops if the disk is full"""


@pytest.mark.parametrize("line", FATAL.split("\n"))
def test_a_fatal_error_fails_a_run_that_exits_well(line):
    text = f"f = 1\n{line}\n0 fatal errors\n"
    outcome = judged(text, "f")
    assert outcome.cause is Cause.LOG
    assert line.strip() in outcome.reason and "ignore_errors" in outcome.reason
    assert judged(text, "f", ignore_errors=True).cause is None


@pytest.mark.parametrize("line", HARMLESS.split("\n"))
def test_a_line_that_only_speaks_of_errors_does_not(line):
    assert judged(f"{line}\nf = 1\n", "f").reason == ""


def test_one_error_can_be_ignored_and_the_rest_still_count():
    text = "f = 1\nFATAL: no display\n"
    assert judged(text, "f", ignore_errors="display").cause is None
    assert judged(text + "FATAL: diverged", "f", ignore_errors="display").cause is Cause.LOG


def test_only_a_run_that_ended_well_has_the_log_as_its_cause(tmp_path):
    rules = rules_for("f", fail_if="flag 7")
    assert finish(rules, tmp_path, {"stdout.log": "f = 1\nflag 7\n"}).cause is Cause.LOG
    assert finish(rules, tmp_path, {"stdout.log": "f = 1\nflag 7 \n"}, 3).cause is Cause.ERROR
    assert finish(rules, tmp_path, {"stdout.log": "flag 7\n"}).cause is Cause.LOG
    assert judged("f = 1\nFATAL: no licence", "f", retry_if="licence").cause is Cause.MACHINE


def test_a_kept_folder_is_judged_by_the_present_rules(tmp_path):
    folder = tmp_path / "0007-2"
    files = {"design.json": '{"x": 0.5}', "post/9/r7-0.5": "flag 7", "stderr.log": "FATAL: x"}
    leave(folder, files | {"../shared": "flag 8"})
    results = ["post/*/r{{run_id}}-{{x}}", "../shared"]

    def verdict(**options):
        return rules_for("f", results=results, **options).rejudge(folder)

    assert verdict(fail_if="flag .") == (Cause.LOG, "fail_if matched: flag 7")
    assert "FATAL: x" in verdict().reason
    assert verdict(fail_if="flag 8", ignore_errors=True) is None
    assert rules_for("f").rejudge(tmp_path / "gone") is None


def test_the_description_changes_with_what_could_change_a_verdict():
    changes = [{"fail_if": "a"}, {"fail_if": "b"}, {"ignore_errors": "a"}, {"ignore_errors": True}]
    described = [
        rules_for("f", **each).reading_rules().failures for each in [{}, {"results": "r"}, *changes]
    ]
    assert len(set(map(tuple, described))) == len(described)
    assert rules_for("f", retry_if="a", ok_exit=2).reading_rules().failures == described[0]


@pytest.mark.parametrize("words", ["write: No space left on device", "Error: disk full"])
def test_the_solvers_word_of_a_full_disk_is_the_machines_trouble(words):
    assert judged(f"{words}\nf = 1\n", "f").cause is Cause.MACHINE


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EDQUOT, errno.EROFS])
def test_an_unfinished_line_is_no_result_while_the_disk_is_full(tmp_path, monkeypatch, number):
    def refuse(**_):
        raise OSError(number, "")

    rules = rules_for("f")
    assert finish(rules, tmp_path, {"stdout.log": "f = 12"}).cause is None
    monkeypatch.setattr(alarms.tempfile, "TemporaryFile", refuse)
    assert finish(rules, tmp_path, {"stdout.log": "f = 125\n"}).cause is None
    cause = finish(rules, tmp_path, {"stdout.log": "f = 1"}).cause
    assert cause is (None if number == errno.EROFS else Cause.MACHINE)


@pytest.mark.parametrize("times", [("0", "90", "317"), ("0.25", "0.5"), ("5e-05", "0.001")])
def test_a_wildcard_takes_the_latest_file_that_the_run_wrote(tmp_path, times):
    leave(tmp_path, {"post/1000/c.dat": "# Time f\n1 -1\n"})
    rules = rules_for("f", results="post/*/c.dat")
    assert "stale" in finish(rules, tmp_path, {}).reason
    files = {f"post/{time}/c.dat": f"# Time f\n1 {time}\n" for time in reversed(times)}
    assert finish(rules, tmp_path, files).outputs["f"] == float(times[-1])


def test_a_wildcard_must_fit_one_kind_of_file(tmp_path):
    rules = rules_for("f", results="*.log")
    assert finish(rules, tmp_path, {"stdout.log": "f = 9"}).reason == "the run wrote no *.log"
    assert finish(rules, tmp_path, {"in.log": "f = 1"}).outputs == {"f": 1}
    assert "fits both" in finish(rules, tmp_path, {"in.log": "f = 11", "out.log": "f = 2"}).reason
    assert judged("f = 1", "f", "r[1].txt").outputs == {"f": 1}


@pytest.mark.parametrize("options", [{"suffixes": "metric"}, {"ignore_errors": 3}])
def test_mistakes(options):
    with pytest.raises(InputError, match=next(iter(options))):
        rules_for("f", **options)


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr(logs, "WINDOW", 1 << 14)
    monkeypatch.setattr(logs, "OVERLAP", 1 << 11)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_nothing_falls_between_two_windows(small_windows, tmp_path, encoding):
    rules = rules_for("fg", patterns={"g": r"^Drag\n(\S+)"}, fail_if=r"\Astep|^tep|ste$")
    for shift in range(6000, 16500, 211):
        text = "f = 9\nDrag\n9\n" + "step\r\n" * 3000 + "f = 125\nDrag\n250\n" + "." * (shift % 7)
        text += "\nstep" * (shift // 5)
        outcome = finish(rules, tmp_path, {"stdout.log": text.encode(encoding)})
        assert (outcome.reason, outcome.outputs["f"], outcome.outputs["g"]) == ("", 125, 250)
        (tmp_path / "stdout.log").unlink()


@pytest.mark.parametrize("filler", ["Solving, residual = 1e-8\n", "x", " ", "1", "a = 1 "])
def test_a_long_log_is_read_in_bounded_memory(small_windows, tmp_path, filler):
    noise = filler * (400_000 // len(filler)) + "\n"
    text = f"f = 1\nDrag 2\n{noise}no licence\nflag 7\n{noise}it h\n1 3\n".encode()
    options = {"patterns": {"g": "Drag"}, "fail_if": ".*flag 7", "retry_if": "licence"}
    rules = rules_for("fgh", results="r.log", **options)
    tracemalloc.start()
    outcome = finish(rules, tmp_path, {"r.log": text})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [outcome.outputs[name] for name in "fgh"] == [1, 2, 3]
    assert outcome.reason == "retry_if matched: no licence" and peak < len(text)


def test_a_long_table_and_long_json_lines(small_windows):
    rows = "".join(f"{n},{n / 2}\n" for n in range(9001))
    assert judged(f"it,f\n{rows}\nit,cpu\n{rows}1,1\n", "f", "r.csv").outputs["f"] == 4500
    assert judged('{"f": 1}\n' * 9000 + '{"f": 2}', "f", "r.jsonl").outputs == {"f": 2}
    outputs = judged('{"f": 2, "g": [' + "1,\n" * 9000 + "1]}", "f", "r.json").outputs
    assert outputs == {"f": 2, "g": [1] * 9001}
