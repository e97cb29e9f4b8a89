"""Scores that are in the journal alone survive a crash, and count once."""

import stat

import apsw
import pytest

from laurels.domain.errors import CannotStart
from laurels.store import backups
from laurels.store.journal import Journal, journal_of
from laurels.store.sqlite import FILE_NAME
from tests.harness import refusal


async def test_a_crash_loses_none(game, crashed, top_in):
    await game.submit("ada", 5)
    await game.submit("ada", 6)
    folder = crashed()
    assert stat.S_IMODE(journal_of(folder / FILE_NAME).stat().st_mode) == 0o600
    for _ in range(2):
        assert await top_in(folder) == [("ada", 11), ("first", 1)]


@pytest.mark.parametrize("names", [("Ada", None, "Lovelace"), (None, "Lovelace", None)])
async def test_a_crash_keeps_a_players_name_and_their_count(game, crashed, game_in, names):
    await game.ok("PATCH", "/v1/boards/b", {"max_per_hour": 3})
    for name in names:
        await game.submit("ada", 1, name=name)
    async with game_in(crashed()) as same:
        assert (await same.entry("ada"))["name"] == "Lovelace"
        assert refusal(await same.try_submit("ada", 1, match_id="new")) == (429, "rate_limited")


async def test_records_that_were_filed_are_not_replayed(game, crashed, top_in, monkeypatch):
    monkeypatch.setattr(Journal, "trim", lambda *_: None)
    voided = await game.submit("ada", 5)
    await game.ok("DELETE", f"/v1/submissions/{voided['submission_id']}")
    await game.submit("ada", 6)
    await game.service.adapters.db.file()
    await game.submit("ada", 7)
    assert await top_in(crashed()) == [("ada", 13), ("first", 1)]


async def test_a_clean_stop_leaves_everything_in_the_database(embedded, game, top_in):
    await game.submit("ada", 5)
    await embedded.__aexit__()
    journal_of(embedded.settings.data / FILE_NAME).unlink()
    assert await top_in(embedded.settings.data) == [("ada", 5), ("first", 1)]


async def test_a_backup_has_them_and_a_restore_leaves_later_ones_out(game, crashed, top_in, tmp_path):
    await game.submit("ada", 5)
    backups.copy(crashed() / FILE_NAME, backup := tmp_path / "backup.db")
    await game.submit("ada", 6)
    kept = backups.restore(backup, folder := crashed(), replace=True)
    assert await top_in(folder) == [("ada", 5), ("first", 1)]
    assert await top_in(kept) == [("ada", 11), ("first", 1)]


async def test_a_journal_without_its_database_is_refused(game, crashed, top_in):
    await game.submit("ada", 5)
    folder = crashed()
    for name in (FILE_NAME, f"{FILE_NAME}-wal"):
        (folder / name).unlink()
    with pytest.raises(CannotStart, match="a database that is gone"):
        await top_in(folder)


class FailingSyncs(apsw.VFS):
    """The next sync of the file whose name ends in `failing` reports an error, after all is written."""

    failing = None

    def xOpen(self, name, flags):
        return File(self, name, flags)


class File(apsw.VFSFile):
    def __init__(self, disk, name, flags):
        super().__init__("unix", name, flags)
        self.disk, self.name = disk, name if isinstance(name, str | None) else name.filename()

    def xSync(self, flags):
        if self.disk.failing and self.name.endswith(self.disk.failing):
            self.disk.failing = None
            raise apsw.IOError("disk I/O error")


@pytest.fixture
async def disk(embedded, game):
    disk = FailingSyncs("failing", "unix", makedefault=True)
    await embedded.restart()
    await game.submit("first", 1)
    yield disk
    disk.unregister()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
async def test_a_failed_commit_that_a_crash_brings_back_costs_no_later_score(game, disk, crashed, top_in):
    disk.failing = f"{FILE_NAME}-wal"
    assert refusal(await game.call("PUT", "/v1/players/first/ban"))[0] == 503
    assert await top_in(crashed()) == []
    await game.submit("ada", 5)
    assert await top_in(crashed()) == [("ada", 5), ("first", 2)]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("file", ["-unfiled-wal", ".db-wal"])
async def test_a_failed_append_or_filing_costs_no_score(game, disk, crashed, top_in, file):
    await game.submit("ada", 5)
    disk.failing = file
    if file == ".db-wal":
        assert refusal(await game.call("GET", "/v1/events"))[0] == 503
    else:
        assert refusal(await game.try_submit("ada", 100))[0] == 503
    assert await game.top() == [("ada", 5), ("first", 2)]
    await game.submit("ada", 6)
    assert await game.top() == await top_in(crashed()) == [("ada", 11), ("first", 2)]


async def test_a_filing_stands_if_the_disk_fails_a_reader_just_after_it(game, crashed, top_in):
    def fail(_cursor, sql, _bindings):
        if "schema_version" in sql:
            raise apsw.IOError("disk I/O error")
        return True

    db = game.service.adapters.db
    await game.submit("ada", 5)
    db.filed._reader.raw.exec_trace = fail
    await db.file()
    db.filed._reader.raw.exec_trace = None
    await game.submit("ada", 6)
    await db.file()
    assert await game.top() == await top_in(crashed()) == [("ada", 11), ("first", 1)]
