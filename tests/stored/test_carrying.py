"""The parts of migrations that are in Python, on more rows than the recorded formats have."""

import pytest
from msgspec import msgpack

from laurels.store import carrying, players, schema, submissions
from laurels.store.postgres import Postgres
from laurels.store.sqlite import Sqlite
from laurels.store.submissions import Stored


@pytest.fixture(params=["sqlite", "postgres"])
async def db(request, tmp_path):
    if request.param == "sqlite":
        db = Sqlite(tmp_path)
    else:
        await (db := Postgres(request.getfixturevalue("postgres").create_database())).start()
    yield db
    await db.close()


async def test_each_players_live_paces_end_up_in_their_row(db, monkeypatch):
    numbers, scripts = range(1, carrying.ROWS_PER_STEP * 2 // 3), schema.migrations()
    with monkeypatch.context() as patch:
        patch.setattr(schema, "migrations", lambda: {n: script for n, script in scripts.items() if n < 10})
        await schema.migrate(db)
    async with db.transaction() as tx:
        submissions.add(tx, [Stored(1, 1, b"m", 1, 1, b"", 0, 5000, 0, b"", "m", "", None)])
        for n in [*numbers, 9999]:
            player = "INSERT INTO players VALUES ($1, $2, 'g', 'p', NULL, NULL, false, false, NULL, NULL)"
            await tx.execute(player, n, n.to_bytes(16))
            live = {1: [{50: 1}, {180_000: n, 540_000: 1}], 2: [{5050: 2}, {}]} if n in numbers else {}
            for board, windows in (live | {3: [{}, {5000: 1}]}).items():
                await tx.execute("INSERT INTO paces VALUES ($1, $2, $3)", board, n, msgpack.encode(windows))
    await schema.migrate(db)
    found = await players.by_number(db, [*numbers, 9999])
    assert found.pop(9999).pace is None
    assert {n: msgpack.decode(player.pace) for n, player in found.items()} == {
        n: {3: [540_000, [n, 0, 1]], 4: [5050, [2]]} for n in numbers
    }
