"""Reads the event feed from a cursor."""

import math
from collections.abc import Sequence

from laurels.client.exchange import Call, Connection, Steps, Walk
from laurels.wire.events import Event, Events


def event_pages(
    connection: Connection,
    *,
    after: str | None = None,
    types: Sequence[str] = (),
    poll_seconds: float | None = None,
) -> Walk[Events]:
    """Gives the feed a page at a time. Store a page's `next` once it is handled, and pass that as `after`.

    It ends once it has caught up. With `poll_seconds` it never ends, and waits out any outage.
    """
    more = True

    def page() -> Steps[list[Events]]:
        nonlocal after, more
        if not more and poll_seconds is not None:
            yield poll_seconds
        query = {"after": after, "types": ",".join(types) or None}
        patience = None if poll_seconds is None else math.inf
        reply = yield from connection.exchange(Call("GET", "/v1/events", Events, query=query), patience)
        moved, after, more = reply.next != after, reply.next, reply.more
        return [reply] if moved else []

    while more or poll_seconds is not None:
        yield page()


def events(connection: Connection, *, after: str | None = None, types: Sequence[str] = ()) -> Walk[Event]:
    """Gives each event until it has caught up."""

    def unpacked(steps: Steps[Sequence[Events]]) -> Steps[list[Event]]:
        pages = yield from steps
        return [*page.events for page in pages]

    return map(unpacked, event_pages(connection, after=after, types=types))
