"""What is measured: the boards, and the traffic sent to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

CONNECTIONS = 64
MAX_POINTS = 1_000_000
REGIONS = ("eu", "na", "apac")


@dataclass(frozen=True)
class Dataset:
    """A board in a game of its own, or with `many_games` one in each of `--games` games."""

    name: str
    rule: str
    settings: Mapping[str, Any] = field(default_factory=dict, compare=False)
    players: int | None = None  # None stands for `--players`.
    metadata: bool = False
    many_games: bool = False
    final: bool = False


SUM = Dataset("sum", "sum")
BEST = Dataset("best", "best")
WINDOWS = Dataset(
    "windows", "sum", {"windows": ["all_time", "weekly", "daily"], "segments": {"region": REGIONS}}
)
COLUMNS = Dataset(
    "columns",
    "best",
    {"columns": [{"name": f"c{n}", "order": "asc" if n % 2 else "desc"} for n in range(5)]},
    metadata=True,
)
ARCADE = Dataset(
    "arcade",
    "best",
    {
        "client_submissions": True,
        "columns": [{"name": "score", "max": MAX_POINTS}],
        # The limits stay on, above the pace at which the benchmark's players play.
        "max_per_second": 1_000,
        "max_per_hour": 1_000_000,
    },
)
SEASON = Dataset(
    "season",
    "sum",
    {"starts_at": "2020-01-01T00:00:00Z", "ends_at": "2099-01-01T00:00:00Z", "grace_seconds": 0},
    final=True,
)
SMALL_GAMES = Dataset("small", "sum", players=20, many_games=True)
BYSTANDER = Dataset("bystander", "sum", players=1_000)


class Call(Enum):
    SUBMIT = auto()
    BATCH = auto()
    GAME_OVER = auto()
    TOP = auto()
    DEEP_PAGE = auto()
    RANK = auto()
    AROUND = auto()
    LOOKUP = auto()
    FRIENDS = auto()
    SCORE_CONTEXT = auto()

    @property
    def writes(self) -> bool:
        return self in (Call.SUBMIT, Call.BATCH, Call.GAME_OVER)

    @property
    def among_friends(self) -> bool:
        """Whether ranks are counted among the listed players alone."""
        return self in (Call.LOOKUP, Call.FRIENDS)


@dataclass(frozen=True)
class Stream:
    """One kind of call, sent over its own connections and timed on its own."""

    call: Call
    dataset: Dataset = SUM
    size: int = 1  # Scores in a batch, entries on a page, neighbours each side, or friends.
    hot: bool = False  # Only the players at the top take part.
    tokens: bool = False  # Players call with their own tokens, not with the game's key.
    connections: int = CONNECTIONS
    rate: float | None = None  # Requests offered per second; None is as many as are answered.
    share: float = 0  # In a mix, this stream's part of the requests.

    @property
    def work(self) -> int:
        """What one reply counts for: a batch is measured in scores."""
        return self.size if self.call is Call.BATCH else 1


@dataclass(frozen=True)
class Scenario:
    """Streams that run at the same time."""

    title: str
    streams: tuple[Stream, ...]
    of_peak: float | None = None  # Find the mix's peak, then offer this part of it.
    restart: bool = False  # Time a restart instead of load.


def scenario(title: str, *streams: Stream, of_peak: float | None = None, restart: bool = False) -> Scenario:
    return Scenario(title, streams, of_peak, restart)


SUBMIT = Stream(Call.SUBMIT)
BATCH = Stream(Call.BATCH, size=100)
TOP = Stream(Call.TOP, size=100)
RANK = Stream(Call.RANK)
AROUND = Stream(Call.AROUND, size=5)
FRIENDS = Stream(Call.LOOKUP, size=80)
STEADY_SCORES = replace(SUBMIT, rate=1_000, connections=16)

CORE = {
    "submit": scenario("Submit, rank in the reply", SUBMIT),
    "batch": scenario("Scores in batches of 100", BATCH),
    "top": scenario("Top 100", TOP),
    "rank": scenario("Own rank", RANK),
    "around": scenario("Rank with 5 each side", AROUND),
    "friends": scenario("80 friends", FRIENDS),
    "restart": scenario("Start to exact ranks", RANK, restart=True),
}

SCENARIOS = CORE | {
    "submit-hot": scenario("Submit, the same 100 players", replace(SUBMIT, hot=True)),
    "rank-hot": scenario("Own rank, the same 100 players", replace(RANK, hot=True)),
    "rank-tokens": scenario("Own rank, player tokens", replace(RANK, tokens=True)),
    "top-tokens": scenario("Top 100, player tokens", replace(TOP, tokens=True)),
    "deep-page": scenario("100 entries at any depth", Stream(Call.DEEP_PAGE, size=100)),
    "friends-200": scenario("200 stored friends", Stream(Call.FRIENDS, size=200)),
    "friends-5000": scenario("5,000 stored friends", Stream(Call.FRIENDS, size=5_000, connections=8)),
    "top-changing": scenario(
        "Top 100 while it changes", TOP, replace(SUBMIT, hot=True, rate=500, connections=16)
    ),
    "top-paced": scenario("Top 100 at 1,500/s, beside scores", replace(TOP, rate=1_500), STEADY_SCORES),
    "top-burst": scenario(
        "Top 100 at ten times that", replace(TOP, rate=15_000, connections=640), STEADY_SCORES
    ),
    "submit-paced": scenario("Submit at 2,000/s", replace(SUBMIT, rate=2_000)),
    "around-paced": scenario("Rank with 5 each side at 1,000/s", replace(AROUND, rate=1_000)),
    "mix": scenario(
        "60/40 mix at 80% of its peak",
        replace(SUBMIT, share=0.6, connections=38),
        replace(TOP, share=0.2, connections=13),
        replace(AROUND, share=0.2, connections=13),
        of_peak=0.8,
    ),
    "batch-and-reads": scenario(
        "Batches together with reads",
        replace(BATCH, connections=16),
        replace(TOP, connections=32),
        replace(RANK, connections=32),
    ),
    "launch-day": scenario(
        "One game floods, another reads", BATCH, replace(AROUND, dataset=BYSTANDER, rate=500, connections=16)
    ),
    "submit-best": scenario("Submit, best score counts", replace(SUBMIT, dataset=BEST)),
    "batch-best": scenario("Batches, best score counts", replace(BATCH, dataset=BEST)),
    "submit-windows": scenario("Submit, 3 windows and a segment", replace(SUBMIT, dataset=WINDOWS)),
    "batch-windows": scenario("Batches, 3 windows and a segment", replace(BATCH, dataset=WINDOWS)),
    "submit-columns": scenario("Submit, 5 columns and metadata", replace(SUBMIT, dataset=COLUMNS)),
    "around-columns": scenario("5 each side, 5 columns and metadata", replace(AROUND, dataset=COLUMNS)),
    "game-over": scenario(
        "The game-over screen",
        Stream(Call.GAME_OVER, ARCADE, tokens=True, connections=32),
        Stream(Call.SCORE_CONTEXT, ARCADE, size=100, tokens=True, connections=32),
    ),
    "top-final": scenario("Top 100 of a final period", replace(TOP, dataset=SEASON)),
    "around-final": scenario("5 each side in a final period", replace(AROUND, dataset=SEASON)),
    "submit-small-games": scenario("Submit, many small games", replace(SUBMIT, dataset=SMALL_GAMES)),
    "top-small-games": scenario("Top, many small games", replace(TOP, dataset=SMALL_GAMES)),
}
