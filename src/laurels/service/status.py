"""How the service's parts are doing."""

from importlib.metadata import version

from laurels.domain.errors import TryLater
from laurels.service.intake import Intake
from laurels.service.ranks import Index
from laurels.store import log
from laurels.store.database import Database
from laurels.wire.status import DatabaseStatus, Status


class Statuses:
    def __init__(self, db: Database, index: Index, intake: Intake) -> None:
        self._db, self._index, self._intake = db, index, intake
        self._version = version("laurels")

    async def status(self) -> Status:
        try:
            database = DatabaseStatus(self._db.kind, True, await log.positions(self._db))
        except TryLater:
            database = DatabaseStatus(self._db.kind, False, [])
        return Status(self._version, database, await self._index.status(), await self._intake.status())
