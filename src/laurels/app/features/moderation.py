from laurels.app.core import Core
from laurels.http.routes.flags import FlagRoutes
from laurels.http.routes.moderation import ModerationRoutes
from laurels.service.audit import Audit
from laurels.service.flags import Reviews
from laurels.service.privacy import Privacy
from laurels.service.pruning import Pruner
from laurels.service.refold import Refolder
from laurels.service.sanctions import Sanctioning
from laurels.service.voids import Voids
from laurels.service.watch import Watch


def wire(core: Core) -> list[object]:
    adapters, clock = core.adapters, core.clock
    db, ledger, jobs = adapters.db, adapters.ledger, adapters.jobs
    refolder = Refolder(db, ledger)
    sanctioning = Sanctioning(db, refolder)
    voids = Voids(db, refolder, core.histories, adapters.intake, ledger.shards, clock)
    privacy = Privacy(db, ledger, refolder, sanctioning, clock)
    reviews = Reviews(db, adapters.catalog, ledger)

    jobs.every(0.5, "resume voids", voids.resume)
    jobs.every(5, "finish erasures", privacy.finish_erasures)
    jobs.every(300, "prune history", Pruner(db, adapters.catalog, ledger, adapters.intake, clock).prune)
    watch = Watch(db.filed, adapters.catalog, adapters.index, reviews, clock)
    jobs.every(30, "raise flags", watch.look)
    return [ModerationRoutes(sanctioning, voids, privacy, Audit(db)), FlagRoutes(reviews)]
