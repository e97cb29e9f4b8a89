"""Numbered migrations. The format version is the highest number applied."""

from importlib.resources import files

from laurels.domain.errors import CannotStart
from laurels.store.carrying import AFTER_SCRIPT
from laurels.store.database import Database


def migrations() -> dict[int, str]:
    scripts = files("laurels.store").joinpath("migrations").iterdir()
    return dict(sorted((int(script.name[:4]), script.read_text("utf-8")) for script in scripts))


async def migrate(db: Database) -> None:
    """All in one transaction: a crash, or a format that is too new, leaves the data as it was."""
    known = migrations()
    async with db.transaction() as tx:
        await tx.lock_schema()
        await tx.execute("CREATE TABLE IF NOT EXISTS migrations (number BIGINT PRIMARY KEY)")
        applied = {number for (number,) in await tx.fetch("SELECT number FROM migrations")}
        if applied - known.keys():
            raise CannotStart(
                f"The data has format {max(applied)}, and this Laurels knows up to {max(known)}. Upgrade it."
            )
        for number, script in known.items():
            if number not in applied:
                await tx.script(script)
                if carry := AFTER_SCRIPT.get(number):
                    await carry(tx)
                await tx.execute("INSERT INTO migrations VALUES ($1)", number)
