"""Several processes on one database: side by side, killed, and paused."""

import asyncio
import os
import re
import signal
import socket

import asyncpg
import pytest

from laurels.store import postgres as driver
from tests.cluster.parts import Scores, query, state, through
from tests.harness import InProcess, Service, refusal, soon
from tests.services import HOST, free_port


@pytest.fixture
def cluster(database, valkey):
    return {"database": database, "valkey": valkey.url}


async def summing(first, second):
    game = await first.game()
    await game.board(rule="sum")
    return game, through(second, game)


@pytest.mark.parametrize("shards", [1, 4])
async def test_two_writers_on_the_same_players(start, cluster, shards):
    games = await summing(*[await start(**cluster, shards=shards) for _ in range(2)])
    scores = Scores(*games, players=12)
    async with scores.flowing(senders=8):
        for n in range(20):
            await scores.send(players=[f"own{n}"])
            for game in games:
                assert (await game.entry(f"own{n}"))["score"] == scores.totals[f"own{n}"]
    for game in games:
        await scores.check(cluster["database"], game)


async def test_a_retry_through_another_process_counts_once(start, cluster):
    games = await summing(await start(**cluster), await start(**cluster))
    replies = await asyncio.gather(*(game.submit("ada", 5, match_id="m") for game in games * 10))
    assert sorted(reply["status"] for reply in replies) == ["applied"] + ["duplicate"] * 19
    assert await games[1].top() == [("ada", 5)]


async def test_a_writer_killed_between_commit_and_index(start, spawn, database, own_valkey):
    cluster = {"database": database, "valkey": own_valkey.url}
    survivor, doomed = await start(**cluster), await spawn(**cluster)
    game, doomed_game = await summing(survivor, doomed)
    scores = Scores(game)
    await scores.fill()
    assert await state(game) == "live"

    async def stored():
        return (await query(database, "SELECT count(*) FROM submissions"))[0][0]

    # Holds the commit back until the writer can be sure to find Valkey's writes paused.
    holder = await asyncpg.connect(database)
    await holder.execute("BEGIN; LOCK TABLE log IN SHARE MODE")
    score = game.score("late", 999, name="LATE")
    unanswered = asyncio.create_task(doomed_game.call("POST", "/v1/scores", score, "server"))
    await soon(lambda: waiting_for_locks(database), 1)
    own_valkey.call("CLIENT", "PAUSE", 10_000, "WRITE")
    await holder.close()
    await soon(stored, scores.sent + 1)
    doomed.kill()
    own_valkey.call("CLIENT", "KILL", "TYPE", "normal")
    [head] = own_valkey.call("KEYS", "*}head").split()
    assert int(own_valkey.call("HGET", head, "seq")) < (await query(database, "SELECT seq FROM shards"))[0][0]
    own_valkey.call("CLIENT", "UNPAUSE")
    assert isinstance((await asyncio.gather(unanswered, return_exceptions=True))[0], Exception)

    scores.totals["late"], scores.sent = 999, scores.sent + 1
    await scores.check(database)
    assert (await game.ok("POST", "/v1/scores", score, "server"))["status"] == "duplicate"


async def waiting_for_locks(database):
    sql = "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'log'::regclass"
    return min((await query(database, sql))[0][0], 1)


async def test_a_paused_writer_loses_its_shard(start, spawn, cluster):
    database = cluster["database"]
    paused = await spawn(**cluster)
    game, paused_game = await summing(await start(**cluster), paused)
    scores = Scores(game)
    await scores.fill()

    holder = await asyncpg.connect(database)
    await holder.execute("BEGIN; LOCK TABLE log IN SHARE MODE")
    score = game.score("p1", 999, name="P1")
    late = asyncio.create_task(paused_game.call("POST", "/v1/scores", score, "server"))
    await soon(lambda: waiting_for_locks(database), 1)
    os.kill(paused.process.pid, signal.SIGSTOP)
    await holder.close()
    await scores.send(players=["p1"] * 3)
    os.kill(paused.process.pid, signal.SIGCONT)

    assert refusal(await late) == (503, "database_down")
    await scores.check(database, paused_game)
    assert (await paused_game.ok("POST", "/v1/scores", score, "server"))["status"] == "applied"


async def test_processes_that_start_together_share_one_installation(clock, tmp_path, cluster):
    services = [InProcess(clock, data=tmp_path / str(n), **cluster, shards=2) for n in range(4)]
    await asyncio.gather(*(service.__aenter__() for service in services))
    try:
        installed = [service.adapters.installed for service in services]
        assert len({each.id for each in installed}) == sum(each.first_start for each in installed) == 1
    finally:
        await asyncio.gather(*(service.__aexit__() for service in services))


async def test_a_job_has_one_leader_and_passes_on(start, cluster):
    first, second = await start(**cluster), await start(**cluster)
    leads = [await service.adapters.db.leads("job") for service in (first, second, first)]
    assert leads == [True, False, True]
    await first.restart()
    await soon(lambda: second.adapters.db.leads("job"), True)
    assert not await first.adapters.db.leads("job")


async def test_a_leader_that_falls_silent_is_replaced(start, cluster, monkeypatch):
    monkeypatch.setitem(driver.LEADER_SESSION, "idle_session_timeout", "500ms")
    first, second = await start(**cluster), await start(**cluster)
    assert await first.adapters.db.leads("job")
    await soon(lambda: second.adapters.db.leads("job"), True)
    assert not await first.adapters.db.leads("job")


async def test_changes_to_boards_and_keys_reach_every_process(start, cluster):
    game, elsewhere = await summing(await start(**cluster), await start(**cluster))
    await elsewhere.submit("ada", 1)
    assert await elsewhere.top() == [("ada", 1)]
    await game.ok("PATCH", "/v1/boards/b", {"paused": True})
    assert refusal(await elsewhere.try_submit("ada", 1)) == (503, "board_paused")
    for key in (await game.ok("GET", f"/v1/games/{game.id}/keys"))["keys"]:
        if key["role"] == "public":
            await game.ok("DELETE", f"/v1/games/{game.id}/keys/{key['id']}")
    await asyncio.sleep(1.1)
    assert (await elsewhere.call("GET", "/v1/boards/b/top", role="public")).status_code == 401


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


async def test_workers_share_a_port_are_replaced_and_end_with_the_first(spawn, cluster):
    metrics_port = next(port for port in iter(free_port, None) if not listens(port + 1))
    service = await spawn(**cluster, workers=2, metrics_port=metrics_port)

    def pids():
        return re.findall(r'"serving".*"pid":(\d+)', service.output.read_text())

    async def started():
        return len(pids())

    await soon(started, 2)
    os.kill(int(pids()[1]), signal.SIGKILL)
    await soon(started, 3)
    game = await service.game()
    await game.board(rule="sum")
    await asyncio.gather(*(game.submit("ada", 1) for _ in range(40)))
    assert await game.top() == [("ada", 40)]
    for port in (metrics_port, metrics_port + 1):
        operator = Service(port)
        async with operator.http:
            assert 'route="/v1/scores"' in (await operator.call("GET", "/metrics")).text

    async def listening():
        return listens(service.port)

    service.kill()
    await soon(listening, False)


async def test_a_worker_without_http_runs_the_jobs(start, spawn, cluster):
    worker = await spawn(**cluster, no_http=True)
    assert not listens(worker.port)
    game = await (await start(**cluster)).game()
    await game.board()
    await game.submit("ada", 1)
    await game.ok("DELETE", "/v1/boards/b", confirm="b")
    await soon(lambda: query(cluster["database"], "SELECT 1 FROM entries"), [])


@pytest.fixture
async def alone(start, cluster):
    """A game through a process that has had its shard to itself, and through another."""
    game, other = await summing(await start(**cluster), await start(**cluster))
    for _ in range(3):
        await game.submit("ada", 1)
    return game, other


async def test_a_lone_writer_takes_no_lock(alone, monkeypatch):
    game, _ = alone
    monkeypatch.delattr(driver.Postgres, "transaction")
    assert (await game.submit("ada", 1))["results"][0]["score"] == 4


async def test_a_lone_writer_sees_what_another_process_has_scored_or_banned(alone):
    game, other = alone
    await other.submit("ada", 10, match_id="m")
    assert (await game.submit("ada", 10, match_id="m"))["status"] == "duplicate"
    for total in (14, 15, 16):
        assert (await game.submit("ada", 1))["results"][0]["score"] == total
    await other.ok("PUT", "/v1/players/ada/ban")
    await game.submit("ada", 1)
    assert await game.top() == []


async def test_a_lone_writer_sees_a_board_change_at_once(alone):
    game, other = alone
    await other.ok("PATCH", "/v1/boards/b", {"columns": [{"max": 5}]})
    assert refusal(await game.try_submit("ada", 6)) == (422, "score_out_of_range")


async def test_a_lone_writer_that_waits_behind_a_seal_is_too_late(alone, cluster):
    async def waiting():
        sql = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE 'WITH guard%'"
        return len(await query(cluster["database"], sql))

    game, other = alone
    async with other.service.adapters.ledger.exclusive() as tx:
        await tx.execute("UPDATE rankings SET stage = 1")
        late = asyncio.create_task(game.try_submit("ada", 100))
        await soon(waiting, 1)
    assert refusal(await late) == (409, "period_closed")
    assert (await query(cluster["database"], "SELECT count(*) FROM submissions"))[0][0] == 3
