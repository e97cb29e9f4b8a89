"""Each module builds one feature's use cases on the core, schedules its jobs and returns its route groups."""

from laurels.app.core import Core
from laurels.app.features import console, events, files, guests, maintenance, moderation, seasons

FEATURES = (seasons, moderation, events, guests, files, maintenance, console)


def wire(core: Core) -> list[object]:
    return [*feature.wire(core) for feature in FEATURES]
