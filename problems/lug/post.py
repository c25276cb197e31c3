"""Print the tip's largest displacement and the largest von Mises stress in CalculiX's results."""

from math import hypot, sqrt
from pathlib import Path


def rows(text):
    return [list(map(float, line.split())) for line in text.splitlines()[1:] if line.strip()]


def von_mises(xx, yy, zz, xy, xz, yz):
    normal = (xx - yy) ** 2 + (yy - zz) ** 2 + (zz - xx) ** 2
    return sqrt(normal / 2 + 3 * (xy**2 + xz**2 + yz**2))


displacements, stresses = Path("lug.dat").read_text().strip().split("stresses")
print("sag =", max(hypot(x, y) for _, x, y, _ in rows(displacements)))
print("stress =", max(von_mises(*row[2:]) for row in rows(stresses)))
