"""Small design problems in closed form, for a budget of 60.

Each is written from the textbook relations of its field, with round figures for the constants.
They are problems to optimise, and not models to design with. Lengths are in mm unless marked.
"""

import numpy as np
from numpy import pi

from problems.benchmarks.simulation import Array, closed_form, rounded


@closed_form(n_constr=4, module=(1, 4), teeth=(17, 60), width=(15, 70), angle=(17, 28))
def spur_gears(module: Array, teeth: Array, width: Array, angle: Array) -> list[Array]:
    """A 3:1 pair at 150 N m: mass against sliding loss. It rounds three of its inputs."""
    module, teeth, width = rounded(module, 0.25), rounded(teeth, 1), rounded(width, 5)
    sin, cos = np.sin(np.radians(angle)), np.cos(np.radians(angle))
    diameter = module * teeth
    force = 1.5 * 300e3 / diameter  # N, with a service factor
    form = (0.484 - 2.87 / teeth) * (angle / 20) ** 0.7
    bending = force / (width * module * form)  # Lewis
    contact = 190 * np.sqrt(2 / (sin * cos) * force / (width * diameter) * 4 / 3)  # Hertz
    paths = [np.sqrt((r + 1) ** 2 - (r * cos) ** 2) - r * sin for r in (teeth / 2, 1.5 * teeth)]
    overlap = sum(paths) / (pi * cos)
    loss = 100 * 0.06 * pi * 4 / 3 / teeth * (1 - overlap + overlap**2 / 2)  # %
    mass = 7.85e-6 * pi / 4 * 10 * diameter**2 * width
    return [mass, loss, bending / 200 - 1, contact / 900 - 1, 1.5 - overlap, width / diameter - 1]


@closed_form(n_constr=4, wire=(2, 6), coil=(15, 45), turns=(3, 14))
def valve_spring(wire: Array, coil: Array, turns: Array) -> list[Array]:
    """Fitted length against stress. The rate must be within 5 % of 30 N/mm: a thin sheet."""
    rate = 79300 * wire**4 / (8 * coil**3 * turns)
    index = coil / wire
    wahl = (4 * index - 1) / (4 * index - 4) + 0.615 / index
    stress = wahl * 8 * (250 + 10 * rate) * coil / (pi * wire**3)  # at a lift of 10
    usage = stress / (1100 / wire**0.19)
    length = (1.15 * turns + 2) * wire + 10
    surge = 3.56e5 * wire / (turns * coil**2)  # Hz
    return [length, usage, rate / 31.5 - 1, 1 - rate / 28.5, 1 - surge / 220, usage - 1]


@closed_form(n_constr=3, height=(1, 12), diameter=(0.8, 2.5), liquid=(4, 30), packing=(15, 75))
def absorber(height: Array, diameter: Array, liquid: Array, packing: Array) -> list[Array]:
    """A packed column, in metres: price against the gas that slips through, over many decades."""
    area = pi / 4 * diameter**2
    gas_flux, liquid_flux = 2 / area, liquid / area  # kg/m2/s
    units = height / (0.6 * (packing / 25) ** 0.7 * (5 * gas_flux / liquid_flux) ** 0.3)
    stripping = 3.5 / liquid
    slip = (1 - stripping) / (np.exp(units * (1 - stripping)) - stripping)  # Colburn
    flooding = (np.sqrt(gas_flux / 2.5) + np.sqrt(liquid_flux / 80)) / (packing / 25) ** 0.25
    price = 8 * diameter * (height + 2) ** 0.8 + 75 * area * height / packing + 1.5 * liquid
    return [price, slip, flooding - 1, slip / 0.02 - 1, price / 110 - 1]


@closed_form(
    n_constr=3, ball=(3, 16), pitch=(40, 90), groove=(0.51, 0.56), fill=(0.4, 0.9), oil=(3, 60)
)
def ball_bearing(ball: Array, pitch: Array, groove: Array, fill: Array, oil: Array) -> list[Array]:
    """3 kN at 6,000 rpm: friction against the rate of failure, which spans many decades."""
    balls, ratio = np.floor(fill * pi * pitch / ball), ball / pitch
    shape = ratio**0.3 * (1 - ratio) ** 1.39 / (1 + ratio) ** (1 / 3)
    rating = 40 * shape * (groove / (groove - 0.5)) ** 0.41 * balls ** (2 / 3) * ball**1.8
    film = oil * np.sqrt(6000 * pitch) / 4500  # the viscosity over the one that is needed
    hours = 2 * film**2 / (1 + film**2) * (rating / 3000) ** 3 * 1e6 / (60 * 6000)
    churning = 3e-7 * fill * (6000 * oil) ** (2 / 3) * pitch**3  # N mm, after Palmgren
    rolling = 3e-4 * 3000 * pitch * (1 + 0.02 / (groove - 0.5))
    bore, outside = pitch - 1.6 * ball, pitch + 1.6 * ball
    watts = 0.628 * (churning + rolling)
    return [watts, 1000 / hours, 1 - bore / 35, outside / 100 - 1, 500 / hours - 1]


@closed_form(n_obj=3, bore=(0.012, 0.025), length=(1, 6), tubes=(40, 160), baffles=(0.25, 0.6))
def heat_exchanger(bore: Array, length: Array, tubes: Array, baffles: Array) -> list[Array]:
    """Shell and tubes with water, in metres: area, pumping and the heat missed. All smooth."""
    shell = 1.7 * bore * np.sqrt(tubes)
    inside = 0.008 / (tubes * pi / 4 * bore**2)  # m/s
    outside = 0.012 / (0.25 * shell * baffles)
    re_inside, re_outside = inside * bore / 7e-7, outside * bore / 7e-7
    nusselts = 0.023 * re_inside**0.8 * 4.6**0.4, 0.36 * re_outside**0.55 * 4.6 ** (1 / 3)
    resistance = sum(bore / (0.62 * nusselt) for nusselt in nusselts) + 2e-4
    area = pi * bore * length * tubes
    decay = np.exp(-area / resistance / (8 * 4180) / 3)
    effectiveness = (1 - decay) / (1 - 2 / 3 * decay)  # counterflow
    tube_drop = (0.316 * re_inside**-0.25 * length / bore + 2.5) * 500 * inside**2
    shell_drop = 1.78 * re_outside**-0.19 * shell / bore * length / baffles * 500 * outside**2
    return [area, 0.008 * tube_drop + 0.012 * shell_drop, 1 - effectiveness]


@closed_form(
    n_obj=3, coat=(30, 200), pores=(0.15, 0.5), grain=(1, 10), carbon=(0.01, 0.12), foil=(5, 25)
)
def battery_cell(
    coat: Array, pores: Array, grain: Array, carbon: Array, foil: Array
) -> list[Array]:
    """A square metre of electrode, in microns: energy and power per kg, and fade. All smooth."""
    active = 1 - pores - carbon
    capacity = 0.75 * active * coat  # Ah
    mass = 1.8e-6 * coat * (4700 * active + 1200 * pores + 1800 * carbon) + 0.0058 * foil + 0.04
    ohmic = 1e-6 * coat / 3 * (1 / (0.5 * pores**1.5) + 1 / (100 * carbon**1.5))  # Bruggeman
    kinetic = 0.0257 / (2 * 3 * active * coat / grain)
    resistance = ohmic + kinetic + 3e-3 / foil + 2e-4
    reached = 1 - grain**2 / 270  # the share of a grain that diffusion empties in half an hour
    energy = capacity * reached * (3.7 - 2 * capacity * resistance) / mass
    fade = 1 / np.sqrt(grain) + 2 * capacity * resistance
    return [-energy, -(3.7**2) / (4 * resistance) / mass, fade]


@closed_form(
    n_obj=3,
    n_constr=3,
    radius=(20, 60),
    length=(30, 150),
    magnet=(1.5, 8),
    arc=(0.55, 0.95),
    slot=(8, 30),
    tooth=(0.35, 0.75),
    yoke=(4, 20),
)
def motor(
    radius: Array, length: Array, magnet: Array, arc: Array, slot: Array, tooth: Array, yoke: Array
) -> list[Array]:
    """Eight surface magnets, for 10 N m: mass, loss and magnet mass, short of saturation."""
    pole = pi * radius / 4
    gap_field = 1.2 * magnet / (magnet + 1.05)  # T
    fundamental = 4 / pi * gap_field * np.sin(pi * arc / 2)
    amperes = np.sqrt(2) * 1e7 / (radius * length * fundamental)  # rms, in all slots together
    teeth = 2 * pi * radius * tooth * slot  # mm2
    copper = 0.4 * (2 * pi * (radius + slot / 2) * slot - teeth)
    back = 2 * pi * (radius + slot + yoke / 2) * yoke
    wire = length + 1.5 * pole
    tooth_field, yoke_field = gap_field / tooth, gap_field * arc * pole / (2 * yoke)
    iron_loss = 6 * 7.7e-6 * length * (teeth * tooth_field**2 + back * yoke_field**2)
    loss = 2.1e-5 * amperes**2 * wire / copper + iron_loss
    magnets = 7.5e-6 * 8 * pole * arc * magnet * length
    iron = 7.7e-6 * length * (teeth + back + 2 * pi * radius * yoke)
    flux = loss / (2e-6 * pi * (radius + slot + yoke) * wire)  # W/m2
    limits = [tooth_field / 1.7 - 1, yoke_field / 1.5 - 1, flux / 4000 - 1]
    return [iron + 8.9e-6 * copper * wire + magnets, loss, magnets, *limits]


@closed_form(n_constr=1, hot_1=(300, 400), hot_2=(300, 400), time_1=(1, 60), time_2=(1, 60))
def two_tanks(hot_1: Array, hot_2: Array, time_1: Array, time_2: Array) -> list[Array]:
    """A to B to C in two stirred tanks, in kelvin and minutes: the yield of B against size."""
    a, b = 1.0, 0.0
    for kelvin, minutes in ((hot_1, time_1), (hot_2, time_2)):
        cold = 1 / kelvin - 1 / 330
        making, spoiling = 0.08 * np.exp(-5000 * cold), 0.005 * np.exp(-9000 * cold)
        a = a / (1 + making * minutes)
        b = (b + making * minutes * a) / (1 + spoiling * minutes)
    return [-b, time_1 + time_2, a / 0.2 - 1]


@closed_form(bore=(0.05, 0.4), lagging=(0.005, 0.2))
def hot_pipe(bore: Array, lagging: Array) -> list[Array]:
    """A metre of heating main, in metres: price against energy lost. The knee is sharp."""
    speed = 0.02 / (pi / 4 * bore**2)
    friction = 0.25 / np.log10(5e-5 / (3.7 * bore) + 5.74 / (speed * bore / 3e-7) ** 0.9) ** 2
    pumping = 0.02 * friction / bore * 480 * speed**2 / 0.7  # Swamee and Jain's friction
    outside = bore + 2 * lagging
    heat = 80 * pi / (np.log(outside / bore) / (2 * 0.04) + 1 / (10 * outside))
    price = 900 * bore**1.3 + 700 * (outside**2 - bore**2) + 150 * outside
    return [price, 3 * pumping + heat]


@closed_form(n_constr=4, depth=(100, 400), width=(50, 200), flange=(3, 20), web=(2, 10))
def fan_beam(depth: Array, width: Array, flange: Array, web: Array) -> list[Array]:
    """An I-beam under a fan: mass against sag. Three speeds to avoid cut the front in pieces."""
    inner = depth - 2 * flange
    inertia = (width * depth**3 - (width - web) * inner**3) / 12
    mass = 7.85e-6 * 5000 * (2 * width * flange + web * inner)
    sag = 9.81 * (800 + 0.5 * mass) * 5000**3 / (48 * 210e3 * inertia)
    hertz = np.sqrt(9810 / sag) / (2 * pi)
    clearance = np.min([np.abs(hertz / speed - 1) for speed in (8, 12, 17)], axis=0)
    slenderness = [inner / web / 60 - 1, width / flange / 18 - 1]
    return [mass, sag, 1 - clearance / 0.12, sag / 7 - 1, *slenderness]


@closed_form(shape=(-2, 3), aperture=(4, 25), index=(1.45, 1.85), stop=(-30, 30))
def singlet(shape: Array, aperture: Array, index: Array, stop: Array) -> list[Array]:
    """A thin lens of 100 mm with a stop: blur against exposure time, from Seidel's sums."""
    n, y, power, field = index, aperture / 2, 0.01, 0.1
    bent = (n + 2) / (n * (n - 1) ** 2) * (shape - 2 * (n**2 - 1) / (n + 2)) ** 2
    spherical = y**4 * power**3 / 4 * ((n / (n - 1)) ** 2 + bent - n / (n + 2))
    coma = y**3 * power**2 * field / 2 * ((n + 1) / (n * (n - 1)) * shape - (2 * n + 1) / n)
    shift = stop * field / y
    astigmatism = (y * field) ** 2 * power + 2 * shift * coma + shift**2 * spherical
    colour = 0.3 * y**2 * power / (70 - 110 * (n - 1.45))
    parts = [spherical / 4, coma + shift * spherical, astigmatism / 2, colour, 3.4e-4]
    blur = 1e5 / y * np.sqrt(sum(part**2 for part in parts))  # microns; the last is diffraction
    return [blur, (100 / aperture) ** 2]


@closed_form(n_constr=1, mass=(0.005, 0.12), tuning=(0.7, 1.15), damping=(0.01, 0.4))
def tuned_damper(mass: Array, tuning: Array, damping: Array) -> list[Array]:
    """Den Hartog's absorber: its mass against the higher of two peaks, which has a kink."""
    forcing = np.linspace(0.6, 1.4, 321)
    mu, f, zeta = mass[..., None], tuning[..., None], damping[..., None]
    link = f**2 + 2j * zeta * f * forcing
    own = link - forcing**2
    determinant = (1 - forcing**2 + 0.02j * forcing) * own - mu * forcing**2 * link
    peak, stroke = (np.abs(top / determinant).max(axis=-1) for top in (own, forcing**2))
    return [mass, peak, stroke / 40 - 1]
