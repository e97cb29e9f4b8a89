"""When a player stands out enough to be worth a moderator's time.

Honest scores have a long tail, on which "3 standard deviations" alone would flag about one player in a
hundred, every hour. So each test measures a player against the spread of the players just below them.
Merit is a score's first column, signed so that more is better. Floats serve here: nothing is ranked by them.
"""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from laurels.domain.keys import PLAYER_BYTES, TAIL_BYTES, TIME_OFFSET_MS

type Numbers = NDArray[np.int64]
type Points = NDArray[np.float64]

MIN_PLAYERS = 20
DEVIATIONS = 3
# If points were log-normal, this share of honest players would pass the bar, up to this many an hour.
FALSE_SHARE = 1 / 5000
MAX_FALSE_FLAGS = 0.25
# Where nearly everyone earns the same, standing out still takes about four times as much.
MIN_LOG_SPREAD = 0.4

TOP = 10
EDGE = 100
RUNAWAY_SPANS = 6
CLIMB_MIN_PLAYERS = 200
CLIMB_MIN_RESULTS = 5
CALM_ARRIVALS = 3

z_score = NormalDist().inv_cdf


def merit_of(key: bytes) -> int:
    """For a descending column, its scaled value; for an ascending one, about its negative."""
    return 2**63 - 1 - int.from_bytes(key[:8])


class Earnings:
    """Each player's total merit in one board's keys since an instant. Memory grows with players, not keys."""

    def __init__(self, width: int, since_ms: int) -> None:
        self._width, self._since_ms = width, since_ms
        self._players: list[Numbers] = [np.empty(0, np.int64)]
        self._points: list[Points] = [np.empty(0)]

    def add(self, packed: bytes) -> None:
        keys = np.frombuffer(packed, np.uint8).reshape(-1, self._width)
        keys = keys[_numbers(keys[:, -TAIL_BYTES:-PLAYER_BYTES]) >= self._since_ms + TIME_OFFSET_MS]
        self._players.append(_numbers(keys[:, -PLAYER_BYTES:]))
        self._points.append((_numbers(keys[:, :8]) ^ (2**63 - 1)).astype(np.float64))
        if sum(map(len, self._players[1:])) > len(self._players[0]):
            self.totals()

    def totals(self) -> tuple[Numbers, Points]:
        players, places = np.unique(np.concatenate(self._players), return_inverse=True)
        points = np.bincount(places, np.concatenate(self._points)).astype(np.float64)
        self._players, self._points = [players], [points]
        return players, points


def _numbers(columns: NDArray[np.uint8]) -> Numbers:
    """Each row of up to 8 bytes as one big-endian number."""
    padded = np.zeros((len(columns), 8), np.uint8)
    padded[:, 8 - columns.shape[1] :] = columns
    return padded.view(">i8").ravel().astype(np.int64)


class Outliers(Struct):
    """`places` index the points, highest first. The mean and deviation are those of everyone else."""

    places: list[int]
    mean: float = 0
    deviation: float = 0


def fast_earners(points: Points) -> Outliers:
    earned = points[points > 0]
    count = len(earned)
    if count < MIN_PLAYERS:
        return Outliers([])
    # Quantiles, which a few cheats cannot move. The upper one is as high as the crowd can bear out.
    upper = min(max(1 - 30 / count, 0.85), 0.97)
    middle, high = np.quantile(np.log(earned), [0.5, upper])
    spread = max((high - middle) / z_score(upper), MIN_LOG_SPREAD)
    bar = np.exp(middle + spread * z_score(1 - min(FALSE_SHARE, MAX_FALSE_FLAGS / count)))
    # Without the suspects, or one huge cheat would raise the deviation enough to hide the others.
    others = earned[earned <= bar]
    mean, deviation = float(others.mean()), float(others.std())
    [places] = np.nonzero(points > max(bar, mean + DEVIATIONS * deviation))
    return Outliers(places[np.argsort(-points[places])].tolist(), mean, deviation)


class Leader(Struct):
    """One of the top: their merit now and an hour ago, and how many results they had by then."""

    merit: int
    before: int | None
    results_before: int


def landmarks(total: int) -> tuple[int, int, int]:
    """The places, from 0, of the elite, the edge of the top and the median."""
    edge = min(EDGE, total // 2)
    return max(edge // 10, 4), edge, total // 2


def jumpers(total: int, marks: Sequence[int], leaders: Sequence[Leader]) -> list[int]:
    """Which leaders jumped. `marks` are the merits at the `landmarks`.

    A runaway gained several times the distance from the edge to the elite. A climber is a regular who came
    from the bottom half while the rest of the top stood still, as it does not in a ranking's first hours.
    """
    elite, edge, median = marks
    # Where the top is level it has no span to measure by, and the size of its scores stands in.
    span = elite - edge or max(abs(edge) / RUNAWAY_SPANS, 1)
    arrivals = sum(leader.before is None or leader.before < edge for leader in leaders)
    calm = total >= CLIMB_MIN_PLAYERS and arrivals <= CALM_ARRIVALS
    found = []
    for place, leader in enumerate(leaders):
        start = edge if leader.before is None else max(leader.before, edge)
        runaway = leader.merit - start > RUNAWAY_SPANS * span
        from_below = leader.before is not None and leader.before < median
        if runaway or (calm and from_below and leader.results_before >= CLIMB_MIN_RESULTS):
            found.append(place)
    return found
