"""Chooses and opens the database, the index and the intake."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import partial

from laurels.app.admin_key import admin_key_to_store
from laurels.domain.errors import CannotStart
from laurels.domain.moments import Clock
from laurels.index.memory import MemoryIndex
from laurels.service.catalog import Catalog
from laurels.service.installation import Installed, install
from laurels.service.intake import GroupCommit, Intake
from laurels.service.jobs import Jobs
from laurels.service.ledger import Ledger
from laurels.service.ranks import Index
from laurels.settings import Settings
from laurels.store.database import Database
from laurels.store.journaled import Journaled


@dataclass
class Adapters:
    installed: Installed
    db: Database
    index: Index
    ledger: Ledger
    catalog: Catalog
    intake: Intake
    jobs: Jobs


@contextmanager
def needs_extra(extra: str, option: str) -> Iterator[None]:
    """Goes around the import of an adapter whose libraries are optional."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise CannotStart(
            f"{option} needs {error.name}. In a clone of Laurels, run: pip install '.[{extra}]'"
        ) from None


@asynccontextmanager
async def open_database(settings: Settings) -> AsyncIterator[Database]:
    if not settings.database:
        sqlite = Journaled(settings.data)
        try:
            yield sqlite
        finally:
            await sqlite.close()
        return
    with needs_extra("cluster", "--database"):
        from laurels.store.postgres import Postgres
    postgres = Postgres(settings.database)
    try:
        await postgres.start()
        yield postgres
    finally:
        await postgres.close()


def _index(settings: Settings, db: Database, installed: Installed, clock: Clock) -> Index:
    if not settings.valkey:
        return MemoryIndex(db, clock)
    with needs_extra("cluster", "--valkey"):
        from laurels.index.valkey.index import ValkeyIndex
    return ValkeyIndex(settings.valkey, db, installed, clock)


@asynccontextmanager
async def open_adapters(settings: Settings, clock: Clock) -> AsyncIterator[Adapters]:
    async with AsyncExitStack() as stack:
        db = await stack.enter_async_context(open_database(settings))
        installed = await install(db, settings.shards, partial(admin_key_to_store, settings))
        index = _index(settings, db, installed, clock)
        stack.push_async_callback(index.close)
        await index.start()
        ledger = Ledger(db, index, installed.shards, clock)
        jobs = Jobs(db)
        if settings.kafka:
            with needs_extra("kafka", "--kafka"):
                from laurels.queue.kafka import KafkaIntake
                from laurels.queue.topic import Topic
            topic = Topic(settings.kafka, settings.kafka_properties, installed.id, installed.shards)
            intake: Intake = KafkaIntake(
                await stack.enter_async_context(topic), db, ledger, index, clock, jobs
            )
        else:
            intake = GroupCommit(ledger, index)
        stack.push_async_callback(intake.close)
        stack.push_async_callback(jobs.stop)
        yield Adapters(installed, db, index, ledger, Catalog(db, intake.drained), intake, jobs)
