"""Small cases set aside for the final score. Do not read, run or plot them while tuning."""

import numpy as np
from numpy import pi

from problems.benchmarks.simulation import Array, closed_form, rounded


@closed_form(n_constr=3, leg=(8, 25), turns=(8, 70), wire=(0.6, 2.6), gap=(0.2, 3))
def first(leg: Array, turns: Array, wire: Array, gap: Array) -> list[Array]:
    """A 100 uH choke for 8 A: mass against loss. It rounds the core, the turns and the wire."""
    leg, turns, wire = rounded(leg, 1), rounded(turns, 1), rounded(wire, 0.2)
    fringing = 1 + gap / leg * np.log(4 * leg / gap)
    henries = 4e-10 * pi * turns**2 * leg**2 * fringing / (gap + 8 * leg / 2000)
    peak, swing = 1e6 * henries * 9 / (turns * leg**2), 100 / (turns * leg**2)  # T
    section, length, core = pi / 4 * wire**2, 6.5 * leg * turns, 8 * leg**3
    ohms = 2.1e-5 * length / section
    loss = ohms * (64 + 0.33 * wire * turns / 4) + 0.03 * swing**2.5 * core
    mass = 4.8e-3 * core + 8.9e-3 * section * length
    return [mass, loss, 1 - henries / 1e-4, peak / 0.3 - 1, turns * section / (0.6 * leg**2) - 1]


@closed_form(n_constr=2, tungsten=(0, 8), plastic=(0, 50), lead=(0, 15), boron=(0, 0.1))
def second(tungsten: Array, plastic: Array, lead: Array, boron: Array) -> list[Array]:
    """Three shells round a source, in cm: mass against the dose, which spans many decades."""
    radii = [5 + 0 * lead, 5 + tungsten, 5 + tungsten + plastic, 5 + tungsten + plastic + lead]
    litres = 4e-3 / 3 * pi * np.diff(np.power(radii, 3), axis=0)
    masses = [19 * litres[0], (0.95 + 3 * boron) * litres[1], 11.3 * litres[2]]
    entering = np.exp(-0.2 * tungsten)
    neutrons = entering * np.exp(-0.13 * (1 - 2 * boron) * plastic - 0.1 * lead)
    paths = 0.9 * tungsten + 0.05 * plastic + 0.6 * lead
    captured = entering * 0.05 * plastic * np.exp(-0.09 * plastic - 0.5 * lead) / (1 + 150 * boron)
    dose = 1e5 * (neutrons + 20 * (1 + 0.4 * paths) * np.exp(-paths) + captured) / radii[3] ** 2
    return [sum(masses), dose, dose / 2 - 1, sum(masses) / 1500 - 1]


@closed_form(n_obj=3, height=(15, 60), fin=(0.3, 2.5), gap=(1.5, 6), length=(40, 150), air=(1, 6))
def third(height: Array, fin: Array, gap: Array, length: Array, air: Array) -> list[Array]:
    """A finned heat sink in a duct: thermal resistance, mass and fan power. All smooth."""
    fins = 80 / (fin + gap)
    graetz = air * (2 * gap) ** 2 / (0.0225 * length)
    film = 26 / (2 * gap) * (7.54**3 + 1.85**3 * graetz) ** (1 / 3)  # W/m2/K
    reach = 1e-3 * height * np.sqrt(2e3 * film / (200 * fin))
    conductance = 2e-6 * film * fins * height * length * np.tanh(reach) / reach
    flow = 1e-6 * air * fins * gap * height
    resistance = 1 / (1180 * flow * (1 - np.exp(-conductance / (1180 * flow)))) + 5 / length
    drop = 0.22 * air * length / gap**2 + 0.6 * air**2 * (0.5 + 2 * fin / (fin + gap))
    return [resistance, 2.7e-3 * length * (fins * fin * height + 320), flow * drop]


@closed_form(n_constr=1, length=(0.1, 1.2), ratio=(2, 16), inlet=(0, 0.45))
def fourth(length: Array, ratio: Array, inlet: Array) -> list[Array]:
    """A silencer, in metres: volume against what passes of three tones. The front is in pieces."""
    passed = 0.0
    for hertz, share in ((130, 0.3), (390, 0.4), (610, 0.3)):
        k = 2 * pi * hertz / 343
        branch = (ratio - 1) * np.tanh((0.15 + 1j * k) * inlet * length)  # round the inlet pipe
        cos, sin = np.cos(k * (1 - inlet) * length), np.sin(k * (1 - inlet) * length)
        pressure, flow = cos + 1j * sin / ratio, cos + 1j * sin * ratio
        passed += share * np.abs(2 / (pressure * (1 + branch) + flow)) ** 2
    decibels = 10 * np.log10(passed)
    return [2 * ratio * length, decibels, 1 + decibels / 5]


@closed_form(
    n_constr=4, plunger=(3, 12), coil=(2, 15), length=(15, 70), density=(2, 20), shell=(0.5, 4)
)
def fifth(plunger: Array, coil: Array, length: Array, density: Array, shell: Array) -> list[Array]:
    """A solenoid that pulls 25 N over 3 mm: mass against power. Little of the box is feasible."""
    face, outer = pi * plunger**2, plunger + 1 + coil
    casing = pi * shell * (2 * outer + shell)
    path = 3.3 + length * (1 + face / casing) / 400
    field = 4e-4 * pi * 0.6 * density * coil * length / path  # T
    force = field**2 * face / (0.8 * pi)
    copper = 0.6 * pi * (outer**2 - (plunger + 1) ** 2) * length
    power = 2.1e-5 * density**2 * copper
    rise = power / (2e-6 * pi * (outer + shell) * (length + outer + shell) * 25)
    mass = 8.9e-3 * copper + 7.8e-3 * ((face + casing) * length + 2 * pi * outer**2 * shell)
    saturation = np.maximum(field, field * face / casing)
    return [mass, power, 1 - force / 25, saturation / 1.3 - 1, rise / 90 - 1, mass / 700 - 1]


@closed_form(n_constr=1, radius=(45, 100), recess=(0.4, 0.9), film=(0.02, 0.06), oil=(0.015, 0.06))
def sixth(radius: Array, recess: Array, film: Array, oil: Array) -> list[Array]:
    """A hydrostatic pad under 20 kN: pumping against friction. The knee is sharp."""
    r, h, land = radius / 1000, film / 1000, -np.log(recess)
    pressure = 2 * 2e4 * land / (pi * r**2 * (1 - recess**2))
    flow = pi * pressure * h**3 / (6 * oil * land)
    shear = pi / 2 * oil * 150**2 * r**4 * (1 - recess**4) / h
    pumping = pressure * flow / 0.7
    return [pumping, shear, (pumping + shear) / (1.7e6 * flow) / 60 - 1]
