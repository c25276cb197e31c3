from pathlib import Path

import saea

problem = saea.Problem(
    {"thickness": saea.Real(1, 12), "alloy": saea.Choice(["6061", "7075"])},
    {"mass": "min", "stiffness": "max"},
)
Path("old.csv").write_text("""Bracket tests, May

Alloy;Thickness;Mass;Stiffness
6061;2,5;1,234;15.230,5
7075;4;2,1;21.000
7075;6;;
""")
study = saea.Study(problem, path="bracket.db", seed=1)
print(study.add("old.csv"))  # 2 results added, 1 design queued to run.
assert study.add("old.csv").added == 0

study.result().export("all.xlsx")
with saea.Study(problem) as copy:
    copy.add("all.xlsx")
    assert copy.result().evaluations.equals(study.result().evaluations)

import pandas as pd

study.ask_table("next.csv", 3)
sheet = pd.read_csv("next.csv").round(2)
sheet["mass"] = [2.9, 1.7, None]
sheet["stiffness"] = [26000, 18000, None]
print(study.tell_table(sheet))  # 2 pending designs finished. Still waiting for results: id 5.
study.close()
