"""Games, boards, scores and rankings: the use cases that every other feature builds on."""

from contextlib import AsyncExitStack

from laurels.app.adapters import Adapters
from laurels.domain.moments import Clock
from laurels.http.metrics import Metrics
from laurels.http.outbound import HttpOutbound
from laurels.http.routes.boards import BoardRoutes
from laurels.http.routes.game_over import GameOverRoutes
from laurels.http.routes.games import GameRoutes
from laurels.http.routes.players import PlayerRoutes
from laurels.http.routes.rankings import RankingRoutes
from laurels.http.routes.scores import ScoreRoutes
from laurels.service.access import Access
from laurels.service.boards import BoardAdmin
from laurels.service.demo import Demo
from laurels.service.friends import FriendLists
from laurels.service.game_over import GameOver
from laurels.service.games import GameAdmin
from laurels.service.history import Histories
from laurels.service.profiles import Profiles
from laurels.service.social import Social
from laurels.service.sources import Sources
from laurels.service.standings import Standings
from laurels.service.submit import Submitting
from laurels.service.sweeping import Sweeper
from laurels.service.top import Tops
from laurels.settings import Settings


class Core:
    """Features add to `closing`, which unwinds before the listeners wait for their open responses."""

    def __init__(self, settings: Settings, adapters: Adapters, clock: Clock) -> None:
        self.settings, self.adapters, self.clock = settings, adapters, clock
        db, index, catalog, jobs = adapters.db, adapters.index, adapters.catalog, adapters.jobs

        self.closing = AsyncExitStack()
        self.metrics = Metrics()
        self.access = Access(db, catalog, clock)
        outbound = HttpOutbound(settings.allow_private_urls)
        self.closing.push_async_callback(outbound.close)
        self.games = GameAdmin(db, catalog, self.access, outbound)
        self.boards = BoardAdmin(db, catalog, adapters.ledger, clock)
        self.submitting = Submitting(catalog, adapters.intake, index, clock)
        self.sources = Sources(db, index, clock)
        self.tops = Tops(catalog, self.sources, clock)
        self.standings = Standings(catalog, self.sources, clock)
        self.histories = Histories(db, adapters.intake)
        self.profiles = Profiles(db, adapters.ledger)
        self.social = Social(catalog, outbound, clock)
        self.friends = FriendLists(db.filed, self.social)
        self.sweeper = Sweeper(db.filed, index, clock)

        jobs.every(20, "index upkeep", index.upkeep, everywhere=True)
        jobs.every(5, "trim log", self.sweeper.trim_log)
        jobs.every(5, "clear deleted boards", self.sweeper.clear_deleted_boards)
        if settings.demo:
            jobs.every(
                0.5, "demo", Demo(catalog, self.games, self.boards, self.submitting, self.friends).play
            )

        screen = GameOver(catalog, self.submitting, self.tops, self.standings, self.histories, clock)
        self.route_groups: list[object] = [
            ScoreRoutes(catalog, self.submitting, self.histories),
            RankingRoutes(self.tops, self.standings, self.friends, self.boards),
            GameOverRoutes(screen),
            PlayerRoutes(self.profiles, self.friends),
            BoardRoutes(self.boards),
            GameRoutes(self.games, self.access),
        ]
