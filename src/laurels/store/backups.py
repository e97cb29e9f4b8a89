"""Whole copies of the SQLite file: taken while it is written to, and put back while nothing uses it.

A copy appears under its name only once it is complete and on disk.
"""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile, mkdtemp

import apsw

from laurels.domain.errors import CannotStart
from laurels.store.database import Row
from laurels.store.folder import locked
from laurels.store.journal import RECORDS, journal_of, replay
from laurels.store.schema import migrations
from laurels.store.sqlite import FILE_NAME

HEADER = b"SQLite format 3\0"


def database_in(folder: Path) -> Path:
    if not (path := folder / FILE_NAME).is_file():
        raise CannotStart(
            f"There is no {path}. Name the server's folder with --data. A cluster is backed up with pg_dump."
        )
    return path


def copy(source: Path, target: Path) -> None:
    """One step reads one snapshot. It blocks no writer, though the WAL grows until it ends."""
    try:
        # Read first: what leaves the journal after this is in the snapshot.
        unfiled = _unfiled(source)
        with closing(_reading(source)) as reader, closing(apsw.Connection(str(target))) as writer:
            writer.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF").fetchall()
            with writer.backup("main", reader, "main") as backup:
                backup.step()
            # A backup is one file, and can be read where nothing can be written.
            writer.execute("PRAGMA journal_mode = DELETE").fetchall()
            replay(unfiled, writer)
    except apsw.Error as error:
        raise CannotStart(f"Cannot copy {source}: {error}. Check the space on the disk.") from None


def _unfiled(database: Path) -> list[Row]:
    if not (path := journal_of(database)).exists() or not path.stat().st_size:
        return []
    with closing(_reading(path)) as reader:
        return reader.execute(RECORDS).fetchall()


def _reading(path: Path) -> apsw.Connection:
    connection = apsw.Connection(str(path.absolute()), flags=apsw.SQLITE_OPEN_READONLY)
    connection.set_busy_timeout(5000)
    return connection


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A private file to fill, which then takes the target's place."""
    with NamedTemporaryFile(dir=target.parent, prefix=f".{target.name}.", delete=False) as file:
        fresh = Path(file.name)
        try:
            yield fresh
            os.fsync(file.fileno())
            fresh.replace(target)
        finally:
            fresh.unlink(missing_ok=True)
    folder = os.open(target.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


def check_target(target: Path) -> None:
    """Only an earlier backup may be overwritten. A database in use is marked as having a WAL."""
    if not target.parent.is_dir():
        raise CannotStart(f"There is no folder {target.parent}. Create it first.")
    if target.exists():
        start = b"?"
        if target.is_file():
            with target.open("rb") as file:
                start = file.read(19)
        if target.name == FILE_NAME or (start and not (start.startswith(HEADER) and start[18:] == b"\1")):
            raise CannotStart(f"{target} exists, and is not an earlier backup. Choose another name.")


def check_backup(path: Path) -> None:
    try:
        with closing(_reading(path)) as reader:
            [(version,)] = reader.execute("SELECT max(number) FROM migrations, installation").fetchall()
            [(verdict,)] = reader.execute("PRAGMA integrity_check(1)").fetchall()
    except apsw.Error as error:
        version, verdict = None, str(error)
    if verdict != "ok" or not isinstance(version, int):
        raise CannotStart(f"{path} is not a sound backup of Laurels ({verdict!r}). Use another.")
    if version > max(migrations()):
        raise CannotStart(f"{path} has format {version}, which is newer than this Laurels. Upgrade it first.")


def restore(backup: Path, folder: Path, replace: bool) -> Path | None:
    """Returns where the database that it replaced is kept."""
    check_backup(backup)
    database, kept = folder / FILE_NAME, None
    with locked(folder):
        if database.exists() and not replace:
            raise CannotStart(f"{folder} holds a database. Add --replace, or give an empty folder as --data.")
        with replacing(database) as fresh:
            copy(backup, fresh)
            # A WAL or a journal left in place would be replayed into the restored file.
            if old := [path for path in (database, *folder.glob(f"{FILE_NAME}-*")) if path.exists()]:
                kept = Path(mkdtemp(dir=folder, prefix="replaced-"))
                for path in old:
                    path.rename(kept / path.name)
    return kept
