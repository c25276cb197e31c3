import pytest
from hypothesis import given
from hypothesis import strategies as st

from saea.record import Cause
from saea.simulators.blocks import find_tables
from saea.simulators.logs import Log
from tests.simulators.reading import finish, judged, rules_for

HISTORY = "it f g\n1 9 9\n2 3.5 4.5\n"
CSV = HISTORY.replace(" ", ",")
ORDINARY = {
    "xfoil.txt": "  XFOIL  Version 6.99\n\n Mach =   0.000     Re =     1.000 e 6\n\n"
    "   alpha    f        CD\n  ------ -------- -----\n   2.000   9.0  0.1\n   4.000   3.5  0.1\n",
    "fluent.out": '"f-rfile"\n"Iteration" "f etc.."\n("Time Step" "f" "cd")\n1 9 9\n2 3.5 0\n',
    "fluent-one.out": '"f-rfile"\n"Iteration" "f"\n("Iteration" "f")\n1 9\n2 3.5\n',
    "foam-vectors.dat": "# CofR : (0 0 0)\n#\n# Time\t(e f g)\t(p q r)\n2  \t(1 3.5 3)\t(4 5 6)\n",
    "foam-tabs.dat": "# Aref = 1\n# Time  \tCd   \tf   \n1   \t9\t9\n2   \t1e-1\t3.5e+00\n",
    "foam-info.dat": "# Time\tsolver\tf\tdone\n1\tGAMG\t9\tfalse\n2\tGAMG\t3.5\ttrue\n",
    "comsol.txt": "% Model:   f.mph\n% Table: f 1\n% w (mm)   Total mass (kg)  f (kg)\n2 7 3.5\n",
    "comsol-point.txt": "% Time (s)   Stress, yy part (MPa) f (m/s), Point: (0.1, 0)\n1  2  3.5\n",
    "comsol-one.txt": "% Model: a.mph\n% f (kg)\n3.5\n",
    "comsol.csv": '% Model,a.mph\n% Date,"Jul 20 2024, 07:50"\n% w (mm),f (kg)\n2,3.5\n',
    "tecplot.dat": 'TITLE = "f"\nVARIABLES = "It","f"\nZONE T= "x"\n0, 9\n1, 3.5\n',
    "tecplot.plt": 'VARIABLES = "x"\n"f"\nZONE T="a"\n f=POINT, I=2\n DT=(SINGLE)\n0 9\n1 3.5\n',
    "tecplot-bare.tec": "variables=x, f\nzone i=1\n1 3.5\n",
    "ngspice.log": "No. of Data Rows : 2\n---\nIndex   time   f   \n---\n0\t0\t9\t\n\f\n"
    "Index   time   f   \n---\n1\t1\t3.5\t\n\n\nTotal analysis time (seconds) = 0.008\n",
    "gnucap.out": "* rc\n#Time       f     i(r1)\n 0.   9   990.1u\n 100.u  3.5   990.1u\n",
    "calculix.dat": "\n displacements (vx,f,vz) for set TIP and time  0.1E+01\n\n  7  1 3.5 1\n\n"
    " total force (fx,fy,fz) for set FIX and time  0.1E+01\n\n  1 2 3\n",
    "su2.csv": '"Inner_Iter",   "rms[Rho]"  ,   "f"  \n   0,  -1.5,  9\n   1,  -2.5,  3.5\n',
    "boxed.log": "+----+-----+\n| It |  f  |\n+----+-----+\n|  1 | 3.5 |\n+----+-----+\n",
    "second-table.csv": CSV + "\nstep,cpu,wall\n1,100,100\n",
    "second-narrow-table.dat": HISTORY + "step cpu\n3 100\n",
    "footer.dat": HISTORY + "\nElapsed time: 12\nEnd of run\n",
    "footer.csv": CSV + "Finished in 12 s\n",
    "message.dat": "it f g\n1 9 9\nreversed flow on 12 faces\n2 3.5 4.5\n",
    "restart.csv": "it,f\n7,9\n# restart\nit,f\n1,3.5\n",
    "final-row.csv": "it,f\n1,9\nfinal,3.5\n",
    "labelled.csv": "part,f\nwing,1\ntail,2.5\ntotal,3.5\n",
    "dated.csv": "when,f\n2024-01-01 10:00,9\n2024-01-01 11:00,3.5\n",
    "units.csv": "t,f,c\ns,V,F\ntime,the peak,other\n1,3.5,9\n",
    "numbered.csv": "x,f,100\n1,3.5,2\n",
    "remarks.csv": "t,f\n" + "# a remark\n" * 20 + "2,3.5\n",
    "short-start.csv": "t,f\n1\n2,3.5\n",
    "kinds.csv": "f,kind\n9,min\n3.5,max\n",
    "flagged.dat": "f 3.5 converged\n",
    "titled.txt": "% Table: f values\n% Time (s)  Mass (kg)  F (N)\n1 2 3.5\n",
    "comma.csv": "f\n3,5\n",
    "initial-final.csv": "name;initial;final\nf;9,5;3,5\ng;8,5;4,5\n",
    "tolerance.csv": "Result,value,error\nf,3.5,0.1\n",
    "unit-first.csv": "f,kg,3.5\ng,N,1\n",
    "pairs.txt": "f   3.5 kg\nwall time   12 s\n",
}
AMBIGUOUS = {  # with the line to show
    "mean.csv": (CSV + "mean,6.25,6.75\n", "mean,6.25"),
    "noted.csv": ("f,note\n9,\n3.5,\n6.25,mean\n", "6.25,mean"),
    "sums.csv": (CSV + ",12.5,13.5\n", ",12.5"),
    "footer.dat": (HISTORY + "\nElapsed 12 14\n", "Elapsed 12 14"),
    "labelled.csv": ("case,f\nslow,9\nfast,3.5\nAverage,6\n", "Average,6"),
    "second-table.dat": (HISTORY + "\nstep cpu wall\n3 100 100\n", "step cpu wall"),
    "commented.dat": ("# it f\n1 3.5\n# step cpu\n2 100\n", "step cpu"),
    "untitled.csv": (CSV + "Timings\n1,100,100\n", "Timings"),
    "twice.csv": (CSV + "\nnode,f\n1,7\n", "node, f"),
    "two-values.csv": ("name;before;after\nf;9.5;3.5\n", "f;9.5;3.5"),
    "cut.dat": (HISTORY + "3 1.", "3 1."),
    "cut-after-message.dat": (HISTORY + "a warning from the solver\n3 1.", "3 1."),
    "cut-after-header.dat": (HISTORY + "it f g\n1 1.", "1 1."),
    "cut-labelled.csv": ("case,f,g\nslow,9,9\nfast,3.", "fast,3."),
    "blocks.dat": ('VARIABLES="x" "f"\nZONE I=2, DATAPACKING=BLOCK\n0 1\n9 3.5\n', "BLOCK"),
    "zones.dat": ('VARIABLES="x" "f"\nZONE T="a"\n1 9\nZONE T="b", I=1\n1 3.5\n', 'T="b"'),
    "nodes.dat": (" forces (f,g,h) for set A and time 1.\n\n 1 9 9 9\n 2 3.5 1 1\n", "2 3.5"),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_a_file_is_read_as_its_solver_wrote_it(name):
    outcome = judged(ORDINARY[name], "f", name)
    assert (outcome.reason, outcome.outputs.get("f")) == ("", 3.5)


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_a_table_with_two_meanings_is_refused_with_the_line_and_the_remedy(name):
    text, line = AMBIGUOUS[name]
    outcome = judged(text, "f", name)
    assert line in outcome.reason and "pattern" in outcome.reason
    assert not isinstance(outcome.outputs.get("f"), float)


@pytest.mark.parametrize("row", ["3 NaN NaN", "3 ***** *****", "**** **** ****", "3 -nan(ind) 1"])
def test_a_last_row_without_numbers_is_not_taken_for_a_footer(row):
    assert judged(HISTORY + row, "f", "r.dat").outputs.get("f") not in (3.5, 9)


def test_calculix_totals_and_sets():
    block = " total volume for set {} and time  0.1E+01\n\n   {}\n\n".format
    assert judged(block("A", 3.5), ["total volume"], "r.dat").outputs == {"total volume": 3.5}
    both = block("A", 3.5) + block("B", 9)
    assert "second table" in judged(both, ["total volume"], "r.dat").reason


def test_progress_on_stdout_is_a_result_only_if_results_says_so(tmp_path):
    outcome = judged(HISTORY, "f")
    assert outcome.cause is Cause.MISSING and 'results = "stdout"' in outcome.reason
    rules = rules_for("f", results="stdout")
    assert finish(rules, tmp_path, {"stdout.log": HISTORY}).outputs["f"] == 3.5


def test_a_table_in_a_log_does_not_override_another_file(tmp_path):
    rules = rules_for("fg", results=["r.json", "r.log"])
    outputs = finish(rules, tmp_path, {"r.json": '{"f": 1}', "r.log": HISTORY}).outputs
    assert (outputs["f"], outputs["g"]) == (1, 4.5)


@given(
    st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 2), min_size=1, max_size=30),
    st.sampled_from([",", "; ", "\t", "   ", " | "]),
    st.sampled_from(["", "# ", "% "]),
    st.sampled_from(["", "\nThe run is complete now\n", "# done"]),
)
def test_whole_columns_are_read_back(tmp_path_factory, rows, mark, lead, footer):
    path = tmp_path_factory.getbasetemp() / "columns.txt"
    body = "".join(f"{f!r}{mark}{g!r}\n" for f, g in rows)
    path.write_text(f"A title\n{lead}f (mm){mark}g\n{body}{footer}")
    [table] = find_tables(Log(path), ["f", "g"])
    assert table.header.columns == {"f": [0], "g": [1]}
    assert [tuple(map(float, row)) for row in table.cells()] == rows
