"""Submitting scores: check them, hand them to the intake, and say where they landed."""

from collections.abc import Sequence

from laurels.domain.boards import Rules
from laurels.domain.callers import Caller
from laurels.domain.errors import BoardChanged, IndexBehind, Problem
from laurels.domain.moments import Clock
from laurels.domain.submissions import Effect, Receipt, Submission, check
from laurels.service.catalog import Catalog
from laurels.service.intake import Intake, Outcomes
from laurels.service.ranks import Index
from laurels.service.turns import Turn
from laurels.wire.scores import NewScore, Result

# A score, and the match that it counts under.
type Offer = tuple[NewScore, str]


class Submitting:
    def __init__(self, catalog: Catalog, intake: Intake, index: Index, clock: Clock) -> None:
        self._catalog, self._intake, self._index, self._clock = catalog, intake, index, clock

    async def submit(self, caller: Caller, score: NewScore, match: str) -> Receipt:
        [outcome] = await self.submit_all(caller, [(score, match)])
        if isinstance(outcome, Problem):
            raise outcome
        return outcome

    async def submit_all(
        self, caller: Caller, offers: Sequence[Offer | Problem], retries: int = 2
    ) -> Outcomes:
        """Each offer stands alone. One that is already a problem keeps its place in the answer."""
        game_id, now_ms = caller.game.id, self._clock()
        known: dict[tuple[str, ...], list[Rules]] = {}
        checked: list[Submission | Problem] = []
        turn = Turn()
        for offer in offers:
            if turn.is_over():
                await turn.share()
            if isinstance(offer, Problem):
                checked.append(offer)
                continue
            score, match = offer
            try:
                if (boards := known.get(ids := tuple(score.board_ids))) is None:
                    boards = known[ids] = [
                        await self._catalog.board(game_id, each) for each in dict.fromkeys(ids)
                    ]
                checked.append(check(score, match, caller, boards, now_ms))
            except Problem as problem:
                checked.append(problem)
        sound = [each for each in checked if isinstance(each, Submission)]
        accepted = iter(await self._intake.accept(sound) if sound else ())
        outcomes = [next(accepted) if isinstance(each, Submission) else each for each in checked]

        if retries and (stale := [n for n, outcome in enumerate(outcomes) if type(outcome) is BoardChanged]):
            for board_id in {*ids for ids in known}:
                self._catalog.boards.forget((game_id, board_id))
            again = await self.submit_all(caller, [offers[n] for n in stale], retries - 1)
            for n, outcome in zip(stale, again, strict=True):
                outcomes[n] = outcome
        return outcomes

    async def results(self, receipt: Receipt) -> list[Result]:
        """With ranks as they stand now."""
        return [await self._ranked(effect) for effect in receipt.effects]

    async def _ranked(self, effect: Effect) -> Result:
        result, new, old = unranked(effect), effect.new, effect.old
        if new is None or effect.hidden:
            return result
        board = effect.ranking.board
        keys = [key[: board.tie_bytes] for key in ((new, old) if old and old != new else (new,))]
        try:
            counts = await self._index.count_before(effect.ranking, keys)
        except IndexBehind:
            return result
        result.rank = counts[0] + 1
        result.in_top = result.rank <= board.settings.top_size
        if old is not None:
            # The player's new key is in the index, and did not stand ahead of their old one.
            result.previous_rank = counts[-1] + (keys[0] >= keys[-1])
        return result


def unranked(effect: Effect) -> Result:
    ranking = effect.ranking
    board, period = ranking.board, ranking.period
    score = board.score_of(effect.new) if effect.new else None
    return Result(
        board.id, period.window, period.name, ranking.segment or None, effect.outcome, score, effect.improved
    )
