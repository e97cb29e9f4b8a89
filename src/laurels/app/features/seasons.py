from laurels.app.core import Core
from laurels.http.routes.seasons import SeasonRoutes
from laurels.service.closing import Closing
from laurels.service.snapshotting import Snapshotting


def wire(core: Core) -> list[object]:
    parts, clock = core.adapters, core.clock
    closing = Closing(parts.db, parts.catalog, parts.ledger, parts.index, parts.intake, clock)
    parts.jobs.every(0.5, "close periods", closing.close_due)
    parts.jobs.every(5, "clear pruned periods", core.sweeper.clear_pruned_periods)
    parts.jobs.every(30, "take snapshots", Snapshotting(parts.db.filed, parts.index, clock).refresh)
    return [SeasonRoutes(closing)]
