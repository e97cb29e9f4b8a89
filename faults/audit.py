"""Compares the model, the rows in SQL and what the API shows, while no client is at work."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from time import monotonic
from typing import Any

from faults.model import ALL_TIME, BEST, HOURLY, TOTAL, Broken, Entry, Model, Ranking, order
from faults.replies import Json, entry_of
from faults.site import PATIENCE_SECONDS, Site
from faults.web import Web

VOIDED_MARK = 8
PLAYERS_PER_LOOKUP = 5000
SUBMISSIONS = f"""
    SELECT s.match_id, b.id, p.id, s.marks & {VOIDED_MARK} FROM submissions s
    JOIN boards b ON b.number = s.board JOIN players p ON p.number = s.player"""
ENTRIES = """
    SELECT b.id, r.period, p.id, e.key, e.hidden FROM rankings r JOIN boards b ON b.number = r.board
    JOIN entries e ON e.ranking = r.id JOIN players p ON p.number = e.player {} ORDER BY e.key"""
NOT_FINAL = "WHERE r.stage < 3"


def entry_in(key: bytes) -> Entry:
    """The stored form of a positive score that ranks descending, and of its time."""
    return 2**63 - 1 - int.from_bytes(key[:8]), int.from_bytes(key[8:14]) - 2**47


async def eventually(check: Callable[[], Awaitable[None]]) -> None:
    """For what needs a moment to settle. A mismatch that outlasts the patience is raised."""
    deadline = monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return await check()
        except Broken:
            if monotonic() > deadline:
                raise
        await asyncio.sleep(0.3)


class Audit:
    def __init__(self, site: Site, web: Web, model: Model, players: list[str]) -> None:
        self._site, self._web, self._model, self._players = site, web, model, players

    async def drained(self, down_to: int = 0) -> None:
        intake = (await self._web.insist("GET", "/v1/status"))["intake"]
        if intake["waiting"] > down_to or not intake["reachable"]:
            raise Broken(f"Scores are still waiting: {intake}")

    async def index(self) -> None:
        """Each open ranking is live, and gives SQL's entries in SQL's order, by page and by player."""
        await self.drained()
        # Reading score events has the journal filed, so that the database holds everything.
        await self._web.insist("GET", "/v1/events", limit=1)
        async with self._site.snapshot() as sql:
            rows = await sql(ENTRIES.format(NOT_FINAL))
        stored: dict[Ranking, list[tuple[str, Entry]]] = {(TOTAL, ALL_TIME): [], (BEST, ALL_TIME): []}
        for board, period, player, key, hidden in rows:
            if not hidden:
                stored.setdefault((board, period), []).append((player, entry_in(key)))
        for ranking, entries in stored.items():
            shown = await self._walk(ranking, "live")
            by_rank = {each["rank"]: (each["player_id"], entry_of(each)) for each in shown}
            _same(f"the order of {ranking}", SQL=dict(enumerate(entries, 1)), index=by_rank)
            _same(f"the players of {ranking}", SQL=dict(entries), index=await self._look_up(ranking))

    async def entries(self) -> None:
        """Acknowledged counts once, refused never, and unknown at most once."""
        model = self._model
        async with self._site.snapshot() as sql:
            submissions, rows = await sql(SUBMISSIONS), await sql(ENTRIES.format(""))
        due = model.entries((int(match), board, p, bool(void)) for match, board, p, void in submissions)
        expected = {(ranking, p): entry for ranking, entries in due.items() for p, entry in entries.items()}
        stored = {((board, period), player): entry_in(key) for board, period, player, key, _ in rows}
        for place in model.voided_late:
            expected.pop(place, None)
            stored.pop(place, None)
        _same("the entries", model=expected, SQL=stored)
        hidden = {player: bool(is_hidden) for board, _, player, _, is_hidden in rows if board == TOTAL}
        _same("who is banned", model={p: p in model.banned for p in self._players}, SQL=hidden)

    async def finals(self) -> None:
        """Every hour with an entry is final, has one event, and shows its entries in order."""
        model = self._model
        async with self._site.snapshot() as sql:
            rows = await sql(ENTRIES.format(f"WHERE b.id = '{HOURLY}'"))
        stored: dict[str, dict[str, Entry]] = {}
        for _, period, player, key, _ in rows:
            stored.setdefault(period, {})[player] = entry_in(key)
        events = (await self._web.insist("GET", "/v1/events", types="period.final", limit=1000))["events"]
        announced = {event["data"]["period"]: event["id"] for event in events}
        if len(events) != len({*announced.values()}) or stored.keys() - announced.keys():
            raise Broken(f"The periods {sorted(stored)} have the events {events}.")
        _same("the events of finals", followed=model.final_events, reread=announced)
        for period, entries in stored.items():
            shown = await self._walk(ranking := (HOURLY, period), "final")
            for each in shown:
                model.saw_final(ranking, each["player_id"], each["rank"], each["score"])
            found = {each["player_id"]: entry_of(each) for each in shown}
            if len(found) != len(shown) or [*found.values()] != sorted(found.values(), key=order):
                raise Broken(f"The final of {period} is out of order.")
            # Whoever was banned when the order was fixed has no rank in it, even once they are back.
            ranked = (entries.keys() - model.ever_banned | found.keys()) - model.banned
            _same(f"the final of {period}", SQL={p: entries.get(p) for p in ranked}, final=found)

    async def _walk(self, ranking: Ranking, state: str) -> list[Json]:
        entries: list[Json] = []
        query: Json = {"period": ranking[1], "limit": 1000}
        while query.get("cursor", True):
            page = await self._read(state, "GET", f"/v1/boards/{ranking[0]}/top", **query)
            entries += page["entries"]
            query["cursor"] = page["next_cursor"]
        return entries

    async def _look_up(self, ranking: Ranking) -> dict[str, Entry]:
        found: dict[str, Entry] = {}
        for start in range(0, len(self._players), PLAYERS_PER_LOOKUP):
            body = {"player_ids": self._players[start : start + PLAYERS_PER_LOOKUP]}
            group = await self._read(
                "live", "POST", f"/v1/boards/{ranking[0]}/lookup", body, period=ranking[1]
            )
            found |= {each["player_id"]: entry_of(each) for each in group["entries"]}
        return found

    async def _read(self, state: str, method: str, path: str, body: object = None, **query: Any) -> Json:
        reply: Json = await self._web.insist(method, path, body, **query)
        if reply["state"] != state:
            raise Broken(f"{path} {query} is {reply['state']}, and should be {state}.")
        return reply


def _same(what: str, **sides: Mapping[Any, object]) -> None:
    one, other = sides.values()
    if one != other:
        differing = [key for key in {**one, **other} if one.get(key) != other.get(key)]
        first = {name: side.get(differing[0]) for name, side in sides.items()}
        raise Broken(f"{len(differing)} of {what} differ, such as {differing[0]}: {first}")
