"""The event feed, webhooks and live streams."""

from laurels.app.core import Core
from laurels.http.outbound import HttpOutbound
from laurels.http.routes.events import EventRoutes
from laurels.http.routes.live import LiveRoutes
from laurels.http.routes.social import SocialRoutes
from laurels.http.routes.webhooks import WebhookRoutes
from laurels.service.courier import Courier
from laurels.service.dispatch import Dispatcher
from laurels.service.feed import Feed
from laurels.service.live import Live
from laurels.service.webhooks import WebhookAdmin


def wire(core: Core) -> list[object]:
    db, jobs, clock = core.adapters.db, core.adapters.jobs, core.clock
    feed = Feed(db, clock)
    # Not the core's, so that slow receivers take no connection or resolver from friends reads.
    outbound = HttpOutbound(core.settings.allow_private_urls)
    dispatcher = Dispatcher(db.filed, Courier(db.filed, feed, outbound, clock), clock)
    live = Live(core.adapters.catalog, core.tops, core.sources, clock, core.settings.max_subscribers)

    jobs.every(60, "prune events", feed.prune)
    jobs.every(0.2, "dispatch webhooks", dispatcher.dispatch)
    core.closing.push_async_callback(outbound.close)
    core.closing.push_async_callback(dispatcher.close)
    core.closing.callback(live.close)
    return [
        EventRoutes(feed),
        WebhookRoutes(WebhookAdmin(db, feed, outbound, clock)),
        LiveRoutes(live, core.access),
        SocialRoutes(core.social),
    ]
