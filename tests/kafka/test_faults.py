"""Nothing acknowledged is lost or doubled, whichever part fails."""

import asyncio
from contextlib import AsyncExitStack
from functools import partial

import asyncpg
import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions
from msgspec import msgpack

from faults.network import Proxy
from laurels.domain.errors import CannotStart
from laurels.domain.ids import match_digest, player_digest, submission_id
from laurels.queue import topic as topic_module
from laurels.queue import worker
from laurels.service.backlog import Backlog, Queued
from laurels.service.maintenance import Maintenance
from tests.harness import Process, refusal, soon
from tests.services import HOST, Kafka, Postgres, free_port
from tests.shapes import sql, started


@pytest.fixture(autouse=True)
def watchful_workers(monkeypatch):
    monkeypatch.setattr(worker, "CHECK_EVERY_SECONDS", 0.1)


@pytest.fixture
def admin(kafka):
    return AdminClient({"bootstrap.servers": kafka.address})


async def send_points(game, count, players=10):
    """On a `sum` board, so that a lost or doubled score shows in a total."""
    sent = await game.submit_all([game.score(f"p{n % players}", 1) for n in range(count)])
    assert {item["status"] for item in sent} == {"queued"}
    return sent


async def assert_sound(game, points):
    async def total():
        return sum(score for _, score in await game.top())

    await soon(total, points)
    adapters = game.service.adapters
    assert [
        each async for each in Maintenance(adapters.db, adapters.index, adapters.ledger).mismatches()
    ] == []


async def test_a_worker_killed_in_mid_batch_loses_and_doubles_nothing(game, service, parts, tmp_path):
    await game.board(rule="sum")
    await send_points(game, 2500)
    # The second transaction stalls with its scores written and not committed, until the test lets go.
    connection = await asyncpg.connect(parts["database"])
    await connection.execute(
        """CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS
               'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END';
           CREATE TRIGGER stall AFTER UPDATE ON queue_offsets FOR EACH ROW EXECUTE FUNCTION stall();
           SELECT pg_advisory_lock(7)"""
    )

    async def stalled():
        return await connection.fetchval("SELECT count(*) FROM pg_locks WHERE objid = 7 AND NOT granted")

    async with Process(tmp_path / "worker", no_http=True, **parts) as doomed:
        await soon(stalled, 1)
        doomed.kill()
    await connection.close()
    assert 0 < await service.waiting() < 2500
    await service.drain()
    await assert_sound(game, 2500)


async def test_two_workers_on_one_partition_write_each_record_once(game, service):
    await game.board(history="improvements", max_per_second=1)
    sent = [await game.submit("ada", score) for score in (1, 2)]
    seen, write = [], Backlog.write

    async def write_twice_at_once(backlog, *arguments):
        seen.append((backlog, *arguments))
        await asyncio.gather(write(backlog, *arguments), write(backlog, *arguments))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Backlog, "write", write_twice_at_once)
        await service.drain()
    # A worker that was paused wakes with the same records, when a second try would get further.
    await game.ok("PATCH", "/v1/boards/b", {"max_per_second": None})
    for arguments in seen:
        await write(*arguments)
    assert await game.top() == [("ada", 1)]
    assert (await game.ok("GET", f"/v1/submissions/{sent[1]['submission_id']}"))["status"] == "failed"


async def test_scores_are_taken_while_postgresql_is_stopped(queueing, clock):
    with Postgres() as postgres:
        async with queueing(database=postgres.url) as service, service.consuming():
            game = await service.game()
            await game.board(rule="sum")
            await game.submit("p0", 1, match_id="before")
            await assert_sound(game, 1)
            assert await service.waiting() == 0
            await asyncio.to_thread(postgres.stop)

            sent = await send_points(game, 300)
            retried = await game.submit("p0", 1, match_id="before")
            assert (retried["status"], await service.waiting()) == ("queued", 301)
            path = f"/v1/submissions/{sent[-1]['submission_id']}"
            assert refusal(await game.call("GET", path)) == (503, "database_down")

            await asyncio.to_thread(postgres.start)
            await soon(service.waiting, 0)
            await assert_sound(game, 301)
            assert (await game.ok("GET", path))["status"] == "applied"


async def test_a_database_that_went_back_gets_its_scores_again(game, service, parts):
    tables = ("queue_offsets", "submissions", "entries", "players", "shards", "log", "events")
    await game.board(rule="sum")
    async with service.consuming():
        await send_points(game, 20)
        await soon(service.waiting, 0)
        await sql(parts["database"], ";".join(f"CREATE TABLE old_{t} AS TABLE {t}" for t in tables))
        await send_points(game, 30, players=15)
        await soon(service.waiting, 0)
        await sql(
            parts["database"], ";".join(f"DELETE FROM {t}; INSERT INTO {t} TABLE old_{t}" for t in tables)
        )
        await soon(service.waiting, 0)
        await assert_sound(game, 50)


async def test_a_broker_that_is_down_gives_503_and_no_period_closes(queueing, clock, monkeypatch):
    monkeypatch.setattr(topic_module, "APPEND_SECONDS", 2)
    monkeypatch.setattr(topic_module, "ASK_SECONDS", 1)
    with Kafka() as broker:
        async with queueing(kafka=broker.address) as service:
            game = await service.game()
            await game.board(rule="sum")
            await send_points(game, 5)
            broker.kill()

            clock.advance(minutes=1)
            refused, waiting, drained = await asyncio.gather(
                game.try_submit("p0", 1, match_id="kept"),
                service.waiting(),
                service.adapters.intake.drained(1),
            )
            assert (refusal(refused), refused.headers["retry-after"]) == ((503, "unavailable"), "1")
            assert (waiting, drained, await game.top()) == (None, False, [])

            async def retry():
                return (await game.try_submit("p0", 1, match_id="kept")).status_code

            await asyncio.to_thread(broker.start)
            await soon(retry, 202, seconds=60)
            await service.drain()
            await assert_sound(game, 6)


async def test_a_poison_record_fails_alone(game, service, kafka):
    await game.board(rule="sum")
    number = (await service.adapters.catalog.board(game.id, "b")).number
    ids = [submission_id(player_digest(game.id, "eve"), match_digest(match), number) for match in "ab"]
    now_ms = service.clock()
    # PostgreSQL refuses the name only at the commit, and takes the whole batch down with it.
    unstorable = Queued("eve", "b", 1, {number: [""]}, now_ms, now_ms, now_ms, "\0", None, None, 1)
    await send_points(game, 10)
    producer = Producer({"bootstrap.servers": kafka.address})
    producer.produce(service.topic, None, None)
    producer.produce(service.topic, b"noise", b"\xff")
    producer.produce(service.topic, b"\xc1", f"{game.id}/{ids[0]}")
    producer.produce(service.topic, msgpack.encode(unstorable), f"{game.id}/{ids[1]}")
    assert producer.flush(30) == 0
    await send_points(game, 10)
    await service.drain()
    await assert_sound(game, 20)
    for known_as in ids:
        info = await game.ok("GET", f"/v1/submissions/{known_as}")
        assert (info["status"], info["error"]["code"]) == ("failed", "internal_error")


async def test_expired_records_do_not_block_the_rest(game, service, admin, caplog):
    await game.board(rule="sum")
    await send_points(game, 10)
    [deleting] = admin.delete_records([TopicPartition(service.topic, 0, 4)]).values()
    await asyncio.wrap_future(deleting)
    await service.drain()
    await assert_sound(game, 6)
    assert "scores may be lost" in caplog.text


async def test_a_recreated_topic_is_read_from_its_start(game, service, admin):
    async def retry():
        return (await game.try_submit("p0", 100, match_id="after")).status_code

    await game.board(rule="sum")
    async with service.consuming():
        await send_points(game, 10)
        await assert_sound(game, 10)
        await asyncio.wrap_future(admin.delete_topics([service.topic])[service.topic])
        await soon(retry, 202, seconds=60)
        await assert_sound(game, 110)


async def test_a_topic_that_does_not_fit_stops_a_start_and_not_the_backlog(game, service, queueing, admin):
    await game.board(rule="sum")
    await send_points(game, 3)
    await asyncio.wrap_future(admin.create_partitions([NewPartitions(service.topic, 2)])[service.topic])

    async def partitions():
        return len(admin.list_topics(service.topic).topics[service.topic].partitions)

    await soon(partitions, 2)
    with pytest.raises(CannotStart, match="one partition for each shard"):
        await queueing().__aenter__()
    await service.drain()
    await assert_sound(game, 3)


async def test_bad_settings_stop_the_start_with_their_cause(queueing, monkeypatch):
    with pytest.raises(CannotStart, match=r"--kafka-config is refused.*sasl\.usrname"):
        await queueing(kafka_config="sasl.usrname=ada").__aenter__()
    monkeypatch.setattr(topic_module, "START_SECONDS", 0)
    monkeypatch.setattr(topic_module, "ASK_SECONDS", 0.5)
    with pytest.raises(CannotStart, match=r"Connection refused.*Check --kafka"):
        await queueing(kafka=f"127.0.0.1:{free_port()}").__aenter__()


async def test_a_lost_reply_about_the_queues_end_never_passes_for_an_empty_queue(queueing, clock):
    async with AsyncExitStack() as stack:
        proxy = await stack.enter_async_context(Proxy())
        address = f"{HOST}:{proxy.port}"
        broker = stack.enter_context(started(lambda: Kafka(f"advertised.listeners=PLAINTEXT://{address}")))
        proxy.target_port = broker.port
        service = await stack.enter_async_context(queueing(kafka=address))
        game = await service.game()
        await game.board(rule="sum", windows=["daily"], grace_seconds=0)
        await send_points(game, 1, players=1)
        await service.drain()
        [sent, *_] = await send_points(game, 6, players=1)

        state_after_closing = partial(service.state_after_closing, game)
        clock.advance(days=1)
        # As in a ListOffsets reply: no timestamp, then the offset.
        proxy.cut_at = b"\xff" * 8 + (7).to_bytes(8)
        assert [await state_after_closing() for _ in range(3)] == ["closed"] * 3
        assert (await game.ok("GET", f"/v1/submissions/{sent['submission_id']}"))["status"] == "queued"
        proxy.cut_at = None
        await service.drain()
        await soon(state_after_closing, "final")
        assert await game.top(period="previous") == [("p0", 7)]
