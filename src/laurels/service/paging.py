"""Cursors for lists that are ordered by a name."""

from collections.abc import Callable

from laurels.domain.errors import Invalid
from laurels.domain.ids import from_text, to_text


def position(cursor: str | None) -> str:
    """The name that a page starts after; empty for the first page."""
    name = from_text(cursor or "").decode(errors="replace")
    if cursor and not (name and name.isascii() and name.isprintable()):
        raise Invalid("`cursor` must be the `next_cursor` of an earlier page.")
    return name


def paged[T](found: list[T], limit: int, name: Callable[[T], str]) -> tuple[list[T], str | None]:
    """`found` holds one more than `limit` when there is another page."""
    return found[:limit], to_text(name(found[limit - 1]).encode()) if len(found) > limit else None
