"""ht and fluids: a bank of finned tubes in which air cools water."""

import numpy as np
from fluids import AirCooledExchanger, one_phase_dP
from ht import dP_ESDU_high_fin, effectiveness_from_NTU, h_Briggs_Young, turbulent_Dittus_Boelter

from problems.benchmarks.simulation import Array, Range, simulated
from saea.benchmark import Benchmark

VARIABLES = {
    "rows": Range(2, 8, integer=True),
    "tubes": Range(15, 60, integer=True),  # in a row
    "length": Range(2, 10),  # m
    "diameter": Range(0.016, 0.038),
    "fin_height": Range(0.006, 0.018),
    "fin_interval": Range(0.002, 0.006),
    "clearance": Range(0.002, 0.02),
    "face_speed": Range(1, 5),  # m/s
}
AIR = {"rho": 1.16, "Cp": 1007.0, "mu": 1.9e-5, "k": 0.027}
WATER, DUTY, DIFFERENCE = 15.0, 1.2e6, 55.0  # kg/s; W; K between the inlets
FIN, WALL = 4e-4, 2e-3  # m thick


def air_cooler() -> Benchmark:
    """The mass of metal, the power of fan and pump, and the plot, for a given duty."""

    def simulate(design: Array) -> list[float]:
        rows, tubes, length, diameter, height, interval, clearance, speed = design
        pitch, bore = diameter + 2 * height + clearance, diameter - 2 * WALL
        bank = AirCooledExchanger(
            tube_rows=int(rows),
            tube_passes=int(rows),
            tubes_per_row=int(tubes),
            tube_length=length,
            tube_diameter=diameter,
            fin_thickness=FIN,
            fin_height=height,
            fin_interval=interval,
            pitch_normal=pitch,
            pitch_parallel=0.866 * pitch,
        )
        air = AIR["rho"] * speed * bank.A_face
        fins = (bank.A_fin, bank.A_tube_showing, diameter, bank.fin_diameter, FIN, bank.bare_length)
        outside = h_Briggs_Young(air, bank.A, bank.A_min, bank.A_increase, *fins, **AIR, k_fin=200)
        reynolds = 4 * WATER / tubes / (np.pi * bore * 4e-4)
        inside = turbulent_Dittus_Boelter(reynolds, 2.5, heating=False) * 0.66 / diameter
        conductance = np.pi * diameter * length * rows * tubes / (1 / outside + 1 / inside + 3e-4)
        least, most = sorted([air * AIR["Cp"], WATER * 4190])
        duty = effectiveness_from_NTU(conductance / least, least / most) * least * DIFFERENCE
        layout = (diameter, bank.pitch_parallel, bank.pitch_normal, rows, AIR["rho"], AIR["mu"])
        drop = dP_ESDU_high_fin(air, bank.A_min, bank.A_increase, bank.A_min / bank.A_face, *layout)
        friction = one_phase_dP(WATER / tubes, 980, 4e-4, bore, 5e-5, length * rows)
        power = (drop * air / AIR["rho"] + friction * WATER / 980) / 650  # kW
        steel = 7850 * np.pi * (diameter - WALL) * WALL * length * rows * tubes
        mass = steel + 2700 * FIN * bank.A_fin / 2
        return [mass, power, bank.A_face, 1 - duty / DUTY, power / 30 - 1, mass / 6000 - 1]

    return simulated(simulate, list(VARIABLES.values()), n_obj=3, n_constr=3)
