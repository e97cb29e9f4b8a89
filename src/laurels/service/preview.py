"""What the write function would answer, worked out by its own rules with no lock and no write.

An answer that needs no write is final: it is the one that a write at that instant would have given.
"""

from collections.abc import Sequence

from laurels.domain.errors import Problem
from laurels.domain.submissions import Receipt, Submission
from laurels.service.change import Change
from laurels.service.intake import Outcomes
from laurels.service.placing import place
from laurels.service.ranks import Index
from laurels.service.write import Writing
from laurels.store.database import Reader
from laurels.store.draft import Draft
from laurels.store.log import Head

# New players are numbered from here, where no stored player is.
UNUSED_SERIAL = 2**32 - 2**16


async def preview_scores(db: Reader, index: Index, batch: Sequence[Submission]) -> Outcomes:
    """A submission that needs a write is `queued`, with the id and marks that the write would give it now."""
    draft = Draft(db)
    placing = await place(draft, index, batch, opening=False)
    writing = Writing(Change(draft, Head(0, player_serial=UNUSED_SERIAL), 0), placing.cutoffs)
    outcomes: Outcomes = []
    # What follows a player's unwritten score was decided on the strength of it, so it must wait its turn.
    unwritten: set[bytes] = set()
    whose = await writing.read(batch, placing.placed)
    for submission, player, placed in zip(batch, whose, placing.placed, strict=True):
        profile = player.id, player.name, player.avatar
        try:
            receipt = writing.decide(submission, player, placed)
        except Problem as problem:
            outcomes.append(problem)
            continue
        if (receipt.id and receipt.status != "duplicate") or profile != (
            player.id,
            player.name,
            player.avatar,
        ):
            unwritten.add(submission.player)
        waits = submission.player in unwritten
        outcomes.append(Receipt(receipt.id, "queued", [], receipt.marks) if waits else receipt)
    return outcomes
