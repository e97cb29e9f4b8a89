import asyncio
from contextlib import asynccontextmanager

import pytest

from tests.harness import InProcess, soon
from tests.services import Kafka
from tests.shapes import started


class Queueing(InProcess):
    """A Laurels on Kafka, which consumes only while the test lets it."""

    @property
    def topic(self):
        return f"laurels-{self.adapters.installed.id}-{self.adapters.installed.shards}"

    async def waiting(self):
        intake = (await self.ok("GET", "/v1/status"))["intake"]
        return intake["waiting"] if intake["reachable"] else None

    async def state_after_closing(self, game):
        await self.run_job("close periods")
        return (await game.page(period="previous"))["state"]

    @asynccontextmanager
    async def consuming(self):
        work = asyncio.create_task(self.adapters.jobs._repeat("consume queue", 0.1, True))
        try:
            yield
        finally:
            work.cancel()
            await asyncio.wait([work])

    async def drain(self):
        async with self.consuming():
            await soon(self.waiting, 0, seconds=60)


@pytest.fixture(scope="session")
def kafka():
    with started(Kafka) as broker:
        yield broker


@pytest.fixture
def parts(kafka, database, valkey):
    return {"database": database, "valkey": valkey.url, "kafka": kafka.address}


@pytest.fixture
def queueing(parts, clock, tmp_path):
    """Makes a service. All that one test makes share its database, unless told otherwise."""
    return lambda **settings: Queueing(clock, data=tmp_path / "data", **parts | settings)


@pytest.fixture
async def service(queueing):
    async with queueing() as service:
        yield service
