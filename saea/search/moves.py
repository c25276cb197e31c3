"""The three moves of the default method: a portfolio, drawn by how much each has gained of late."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from saea.record import Origin
from saea.search.archive import Archive
from saea.search.incumbents import Incumbents
from saea.search.pace import Pace
from saea.search.state import AssistedState


@dataclass(frozen=True)
class Move:
    origin: Origin
    exploration: tuple[float, float]  # the range of the factor on the objectives' error bars
    share: float  # of the evaluations, while all moves gain alike
    bonus: float  # added to its score, so that it never dies out
    first_score: float


# Near the front. Its radius keeps it safe, so it may explore more, which speeds it along valleys.
LOCAL = Move(Origin.LOCAL, exploration=(0.1, 1.5), share=0.37, bonus=0.15, first_score=0.15)
GLOBAL = Move(Origin.GLOBAL, exploration=(0.25, 0.75), share=0.35, bonus=0.15, first_score=0.3)
# With the reference point at the worst values seen. It pays seldom but well, hence its bonus.
WIDE = Move(Origin.WIDE, exploration=(0.7, 2.0), share=0.28, bonus=0.35, first_score=0.4)
MOVES = (LOCAL, GLOBAL, WIDE)
STRETCHED = 0.25  # the share of the local and global moves that favour the ends of the front

# What a risky move teaches is of no use once the budget ends. So over this last share of it, the
# exploration, the least radius and the shares of wide moves and of stretched boxes are annealed, to
# ANNEALED of themselves.
ANNEALING, ANNEALED = 0.65, 0.05

LEARNING = 0.3  # the weight of a move's latest gain in its score
WINDOW = 12  # a gain is measured against the best of this many
# Mean gains of the latest runs, as shares of the front's box, between which a search stalls.
STALLED, MOVING = 7e-4, 7e-3
MIN_RADIUS, FIRST_RADIUS, MAX_RADIUS = 0.07, 0.2, 0.25  # of a local move; shares of the diagonal
SUCCESS, GROW, SHRINK = 0.2, 1.3, 0.8  # the radius grows after this share of the best recent gain


class DrawnMove(NamedTuple):
    """How one design is searched for."""

    move: Move
    exploration: float = 1.0  # the factor on the objectives' error bars
    stretched: bool = False  # whether hypervolume is counted in a stretched box


class Portfolio:
    """Keeps each move's score, and the local move's radius, in `state`."""

    def __init__(self, state: AssistedState, archive: Archive, pace: Pace) -> None:
        self._state, self._archive = state, archive
        self._temperature = float(np.interp(pace.left, [0, ANNEALING], [ANNEALED, 1]))

    def draw(self, rng: np.random.Generator) -> DrawnMove:
        best, weights = max(self._state.scores) + 1e-12, []
        for move, score in zip(MOVES, self._state.scores, strict=True):
            weight = move.share * (score / best + move.bonus)
            weights.append(weight * self._temperature if move is WIDE else weight)
        move = MOVES[rng.choice(len(MOVES), p=np.divide(weights, sum(weights)))]
        exploration = self._temperature * float(np.exp(rng.uniform(*np.log(move.exploration))))
        return DrawnMove(move, exploration, rng.random() < self._temperature * STRETCHED)

    def wants_a_test(self, rng: np.random.Generator) -> bool:
        """Never while the search gains well, and the more often the nearer it is to a stall."""
        if len(self._state.gains) < WINDOW:
            return False
        gain = np.clip(np.mean(self._state.gains), STALLED, MOVING)
        stall = np.log(MOVING / gain) / np.log(MOVING / STALLED)
        return bool(rng.random() < stall * np.sqrt(self._temperature))

    def credit(self, incumbents: Incumbents, rng: np.random.Generator) -> None:
        """Credit each result that has come since the last call to the move that chose it."""
        state, archive = self._state, self._archive
        credited, before = state.credited, state.front
        state.credited, state.front = archive.ids[archive.finished], incumbents.F[incumbents.front]
        if credited is None or before is None or not len(before):
            return
        by_origin: dict[str, Move] = {move.origin: move for move in MOVES}
        since = np.flatnonzero(archive.finished & ~np.isin(archive.ids, credited))[-WINDOW:]
        new = [i for i in since if archive.evaluations[i].origin in by_origin]
        gains, on_front = np.zeros(len(new)), np.isin(new, incumbents.front)
        if on_front.any():
            gains[on_front] = incumbents.gains(np.array(new)[on_front], before, rng)
        for i, gain in zip(new, gains.tolist(), strict=True):
            self._reward(by_origin[archive.evaluations[i].origin], gain)

    def _reward(self, move: Move, gain: float) -> None:
        state, at = self._state, MOVES.index(move)
        state.gains = [*state.gains, gain][-WINDOW:]
        success = gain / (max(state.gains) + 1e-12)
        state.scores[at] += LEARNING * (success - state.scores[at])
        if move is LOCAL:
            radius = state.radius * (GROW if success > SUCCESS else SHRINK)
            state.radius = min(max(radius, self._temperature * MIN_RADIUS), MAX_RADIUS)
