from typing import cast

from msgspec import Raw

from laurels.domain.callers import PLAYERS, SERVERS, STAFF, Caller
from laurels.domain.errors import Problem
from laurels.domain.ids import checked_match
from laurels.http.routing import check_values, decoded, route
from laurels.service.catalog import Catalog
from laurels.service.history import Histories
from laurels.service.submit import Offer, Submitting, unranked
from laurels.service.turns import Turn
from laurels.wire.base import decoder, encode
from laurels.wire.scores import (
    Accepted,
    Batch,
    BatchAccepted,
    BatchItem,
    BatchQuery,
    History,
    HistoryQuery,
    NewScore,
    SubmissionInfo,
)

decode_score = decoder(NewScore).decode


class ScoreRoutes:
    """Scores."""

    def __init__(self, catalog: Catalog, submitting: Submitting, histories: Histories) -> None:
        self._catalog, self._submitting, self._histories = catalog, submitting, histories

    @route("POST", "/v1/scores", SERVERS | PLAYERS, 202)
    async def submit(self, caller: Caller, body: NewScore) -> Accepted:
        """Submits one player's result in one match. 202 means that it is durable; a retry counts once."""
        receipt = await self._submitting.submit(caller, body, checked_match(body.match_id))
        return Accepted(True, receipt.id, receipt.status, await self._submitting.results(receipt))

    @route("POST", "/v1/scores/batch", SERVERS | PLAYERS, 202)
    async def submit_batch(self, caller: Caller, query: BatchQuery, body: Batch) -> BatchAccepted:
        """Submits up to 1,000 scores, each of which succeeds or fails alone.

        When the service can take none of them for now, the whole call is refused with `Retry-After`.
        """
        offers, turn = [], Turn()
        for raw in body.scores:
            offers.append(_offer(raw))
            if turn.is_over():
                await turn.share()
        outcomes = await self._submitting.submit_all(caller, offers)
        postponed = [
            outcome for outcome in outcomes if isinstance(outcome, Problem) and outcome.status == 503
        ]
        if postponed and len(postponed) == len(outcomes):
            raise postponed[0]
        items, failed = [], 0
        for outcome in outcomes:
            if isinstance(outcome, Problem):
                failed += 1
                item = BatchItem(False, None, error=outcome.details())
            else:
                results = (
                    await self._submitting.results(outcome)
                    if query.ranks
                    else [*map(unranked, outcome.effects)]
                )
                item = BatchItem(True, outcome.id, outcome.status, results)
            # One by one, since a batch can have 256,000 results.
            items.append(cast(BatchItem, Raw(encode(item))))
            if turn.is_over():
                await turn.share()
        return BatchAccepted(items, failed)

    @route("GET", "/v1/submissions/{id}", STAFF | PLAYERS)
    async def get_submission(self, caller: Caller, id: str) -> SubmissionInfo:
        """Says what became of a submission."""
        return await self._histories.submission(caller, id)

    @route("GET", "/v1/players/{player}/submissions", STAFF | PLAYERS)
    async def list_submissions(self, caller: Caller, player: str, query: HistoryQuery) -> History:
        """Pages through a player's history."""
        game_id = caller.game.id
        board = await self._catalog.board(game_id, query.board) if query.board else None
        return await self._histories.of_player(game_id, caller.own(player), board, query.cursor, query.limit)


def _offer(raw: Raw) -> Offer | Problem:
    try:
        check_values(raw)
        score = decoded(decode_score, raw)
        return score, checked_match(score.match_id)
    except Problem as problem:
        return problem
