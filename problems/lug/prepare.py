"""Turn gmsh's mesh into CalculiX's, spread the load over the tip, and print the mass."""

import json
from collections import Counter
from pathlib import Path

LENGTH = 120  # mm
DENSITY = 2.8e-3  # g/mm^3

design = json.loads(Path("design.json").read_text())
nodes, elements, section = {}, {}, ""
for line in Path("gmsh.inp").read_text().upper().splitlines():
    if line.startswith("*"):
        section = line
    elif section == "*NODE":
        number, x, y, _ = line.split(",")
        nodes[int(number)] = float(x), float(y)
    elif "CPS6" in section:
        number, *corners_and_middles = map(int, line.split(","))
        elements[number] = corners_and_middles


def edge(x):
    """The nodes on an upright edge, from the bottom up."""
    return sorted((n for n in nodes if abs(nodes[n][0] - x) < 1e-6), key=lambda n: nodes[n][1])


def area(a, b, c):
    return abs((b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1])) / 2


tip = edge(LENGTH)
mesh = ["*NODE", *(f"{n}, {x:.10g}, {y:.10g}, 0" for n, (x, y) in nodes.items())]
mesh += ["*ELEMENT, TYPE=CPS6, ELSET=PLATE"]
mesh += [", ".join(map(str, [n, *its_nodes])) for n, its_nodes in elements.items()]
mesh += ["*NSET, NSET=ROOT", *map(str, edge(0)), "*NSET, NSET=TIP", *map(str, tip)]
Path("mesh.inp").write_text("\n".join(mesh) + "\n")

# An even traction on a quadratic side puts 1/6, 4/6 and 1/6 of its force on the three nodes.
shares = Counter()
for low, middle, high in zip(tip[:-2:2], tip[1::2], tip[2::2], strict=True):
    side = (nodes[high][1] - nodes[low][1]) / design["tip"]
    shares.update({low: side / 6, middle: side * 4 / 6, high: side / 6})
forces = {1: design["along"], 2: design["across"]}
load = [f"{n}, {axis}, {x * shares[n]:.8e}" for n in tip for axis, x in forces.items()]
Path("load.inp").write_text("\n".join(["*CLOAD", *load]) + "\n")

plate = sum(area(*(nodes[n] for n in its_nodes[:3])) for its_nodes in elements.values())
print("mass =", plate * design["thickness"] * DENSITY)
