"""The topic itself: creating and checking it, appending to it, and asking where its partitions end.

Every call ends within a few seconds. An append succeeds only once every in-sync replica holds the record.
"""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Mapping, Sequence
from concurrent.futures import Future
from time import monotonic
from typing import Any, Self

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicCollection, TopicPartition
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    ConfigResource,
    OffsetSpec,
    ResourceType,
)
from confluent_kafka.cimpl import NewTopic
from msgspec import Struct

from laurels.domain.errors import CannotStart, TryLater
from laurels.domain.moments import DAY_MS

APPEND_SECONDS = 4
ASK_SECONDS = 3
START_SECONDS = 15
REPLICAS = 3
IN_SYNC_REPLICAS = 2
TOPIC_CONFIG = {
    "unclean.leader.election.enable": "false",
    "cleanup.policy": "delete",
    "retention.ms": str(7 * DAY_MS),
    "retention.bytes": "-1",
}

# An operator's properties win over the `TUNING`, and never over the guarantees.
TUNING = {"client.id": "laurels", "reconnect.backoff.max.ms": 1000, "socket.nagle.disable": True}
PRODUCER_TUNING = {"linger.ms": 1, "compression.type": "lz4"}
PRODUCER_GUARANTEES = {
    "acks": "all",
    "enable.idempotence": True,
    "delivery.timeout.ms": APPEND_SECONDS * 1000,
    "delivery.report.only.error": False,
    "allow.auto.create.topics": False,
}
CONSUMER_TUNING = {
    "session.timeout.ms": 6000,
    "heartbeat.interval.ms": 500,
    "partition.assignment.strategy": "roundrobin",
    "queued.max.messages.kbytes": 16_384,
    "fetch.queue.backoff.ms": 20,
}
CONSUMER_GUARANTEES = {"enable.auto.commit": False, "auto.offset.reset": "error"}


class OnceASecond(logging.Filter):
    """The library logs every attempt to reach a broker that is down, which is twenty a second."""

    passed_at = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        if passes := abs(record.created - self.passed_at) >= 1:
            self.passed_at = record.created
        return passes


log = logging.getLogger(__name__)
library_log = logging.getLogger("librdkafka")
library_log.addFilter(OnceASecond())


class Extent(Struct):
    """The topic's id, and for each partition its oldest offset and the one after its newest."""

    topic: str
    starts: list[int]
    ends: list[int]

    def beyond(self, offsets: Sequence[int]) -> list[int]:
        """How many records each partition has from these offsets on."""
        return [max(end - offset, 0) for end, offset in zip(self.ends, offsets, strict=True)]


class Topic:
    """Its name holds the number of shards, so a change of that number begins a new topic."""

    def __init__(self, brokers: str, properties: Mapping[str, str], installation: str, shards: int) -> None:
        self.name, self.shards = f"laurels-{installation}-{shards}", shards
        self._last_error = "no broker answered"
        self._own = {
            **properties,
            "bootstrap.servers": brokers,
            "logger": library_log,
            "error_cb": self._note_error,
        }
        try:
            self._admin = AdminClient(self._config({}, {}))
            self._producer = Producer(self._config(PRODUCER_TUNING, PRODUCER_GUARANTEES))
        except KafkaException as error:
            raise CannotStart(f"--kafka-config is refused: {error.args[0].str()}") from None
        self._closed = threading.Event()
        self._pump = threading.Thread(target=self._serve_callbacks, name="kafka-callbacks", daemon=True)
        self._pump.start()

    async def __aenter__(self) -> Self:
        try:
            await self._prepare()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self._closed.set()
        await asyncio.to_thread(self._pump.join)
        self._producer.purge(blocking=False)
        self._producer.flush(0)

    def consumer(self) -> Consumer:
        return Consumer(self._config(CONSUMER_TUNING, CONSUMER_GUARANTEES | {"group.id": self.name}))

    async def ensure(self) -> Extent:
        """Creates the topic if it is missing."""
        try:
            await _answers(self._describe())
        except KafkaException as error:
            if error.args[0].code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                raise
            brokers = await self._count_brokers()
            config = TOPIC_CONFIG | {"min.insync.replicas": str(min(brokers, IN_SYNC_REPLICAS))}
            new = NewTopic(self.name, self.shards, min(brokers, REPLICAS), config=config)
            await _answers(self._admin.create_topics([new], request_timeout=START_SECONDS)[self.name])
        return await self.extent()

    async def extent(self) -> Extent:
        partitions = [TopicPartition(self.name, shard) for shard in range(self.shards)]
        starts, ends = (
            self._admin.list_offsets(dict.fromkeys(partitions, bound), request_timeout=ASK_SECONDS)
            for bound in (OffsetSpec.earliest(), OffsetSpec.latest())  # type: ignore[no-untyped-call]
        )
        try:
            described, *found = await _answers(
                self._describe(), *(bounds[each] for bounds in (starts, ends) for each in partitions)
            )
        except KafkaException as error:
            raise TryLater(f"Kafka does not answer: {error.args[0].str()}") from None
        offsets = [each.offset for each in found]
        # When a broker's reply is lost, the library gives a negative offset and no error.
        if min(offsets) < 0:
            raise TryLater("Kafka does not say where the queue begins and ends.")
        return Extent(str(described.topic_id), offsets[: self.shards], offsets[self.shards :])

    async def append(self, shard: int, records: Sequence[tuple[str, bytes]]) -> bool:
        """Whether all are durable. If not, any of them may still be."""
        reports: list[KafkaError | None] = []
        reported: Future[None] = Future()
        # A running future cannot be cancelled from under the thread that completes it.
        reported.set_running_or_notify_cancel()

        def report(error: KafkaError | None, _message: object) -> None:
            reports.append(error)
            if len(reports) == len(records):
                reported.set_result(None)

        try:
            for key, value in records:
                self._producer.produce(self.name, value, key, shard, report)
            # The library looks for expired records only once a second, and never for those in flight.
            await asyncio.wait_for(asyncio.wrap_future(reported), APPEND_SECONDS + 1)
            cause: object = next(filter(None, reports), None)
        except (BufferError, KafkaException, TimeoutError) as error:
            cause = error
        if cause:
            log.warning("Kafka took no scores", extra={"shard": shard, "cause": repr(cause)})
        return not cause

    def _config(self, tuning: Mapping[str, Any], guarantees: Mapping[str, Any]) -> dict[str, Any]:
        return {**TUNING, **tuning, **self._own, **guarantees}

    def _describe(self) -> Future[Any]:
        return self._admin.describe_topics(TopicCollection([self.name]), request_timeout=ASK_SECONDS)[
            self.name
        ]

    async def _count_brokers(self) -> int:
        [cluster] = await _answers(self._admin.describe_cluster(request_timeout=ASK_SECONDS))
        return len(cluster.nodes)

    async def _prepare(self) -> None:
        deadline = monotonic() + START_SECONDS
        while True:
            try:
                await self.ensure()
                return await self._check()
            except (KafkaException, TryLater) as error:
                # A topic takes a moment to be known to every broker, and a broker to come up.
                if monotonic() > deadline:
                    cause = error.args[0].str() if isinstance(error, KafkaException) else error
                    raise CannotStart(
                        f"Cannot use the Kafka topic {self.name}: {cause} ({self._last_error}). "
                        "Check --kafka and --kafka-config."
                    ) from None
                await asyncio.sleep(0.2)

    async def _check(self) -> None:
        """Refuses a topic that could lose a score."""
        in_sync = min(await self._count_brokers(), IN_SYNC_REPLICAS)
        resource = ConfigResource(ResourceType.TOPIC, self.name)
        described, held = await _answers(
            self._describe(), self._admin.describe_configs([resource], request_timeout=ASK_SECONDS)[resource]
        )
        needs = {
            f"one partition for each shard ({self.shards})": len(described.partitions) == self.shards,
            "cleanup.policy=delete": held["cleanup.policy"].value == "delete",
            "unclean.leader.election.enable=false": held["unclean.leader.election.enable"].value == "false",
            f"min.insync.replicas={in_sync} or more": int(held["min.insync.replicas"].value) >= in_sync,
        }
        if unmet := [need for need, met in needs.items() if not met]:
            raise CannotStart(f"The Kafka topic {self.name} must have {' and '.join(unmet)}.")

    def _note_error(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._last_error = error.str()
        if error.fatal():
            raise KafkaException(error)

    def _serve_callbacks(self) -> None:
        while not self._closed.is_set():
            try:
                self._admin.poll(0)
                self._producer.poll(0.1)
            except KafkaException:
                # An idempotent producer that has lost track of its sequence never sends again.
                log.exception("the Kafka producer is replaced")
                self._producer = Producer(self._config(PRODUCER_TUNING, PRODUCER_GUARANTEES))


async def all_of(*work: Awaitable[Any]) -> list[Any]:
    """Unlike `gather`, it raises only when nothing is left running."""
    results = await asyncio.gather(*work, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return results


async def _answers(*asked: Future[Any]) -> list[Any]:
    return await all_of(*map(asyncio.wrap_future, asked))
