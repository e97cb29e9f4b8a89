"""Turns one description into a typed method of both clients.

A method takes its path's values, then the fields of the wire type that the server validates it with. Only
the fields that are given are sent, so the server's defaults hold.
"""

import re
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from dataclasses import replace
from inspect import signature
from typing import Any, Concatenate, Self, cast, overload
from urllib.parse import quote

from laurels.client.exchange import Awaiting, Blocking, Call, Connection, Steps, Walk
from laurels.wire.base import Query

PATH_VALUE = re.compile(r"{(\w+)}")


class Method[**P, T]:
    """Gives a `T` on a blocking client, and a coroutine on an awaiting one."""

    def __init__(self, steps: Callable[Concatenate[Any, P], Steps[T]]) -> None:
        self.steps = steps

    @overload
    def __get__(self, owner: None, _: type) -> Self: ...
    @overload
    def __get__(self, owner: Blocking, _: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, owner: Awaiting, _: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, owner: Any, _: type) -> Any:
        return self if owner is None else lambda *args, **named: owner.run(self.steps(owner, *args, **named))


class Iterating[**P, T]:
    """Gives an iterator on a blocking client, and an asynchronous one on an awaiting client."""

    def __init__(self, walk: Callable[Concatenate[Any, P], Walk[T]]) -> None:
        self._walk = walk

    @overload
    def __get__(self, owner: None, _: type) -> Self: ...
    @overload
    def __get__(self, owner: Blocking, _: type) -> Callable[P, Iterator[T]]: ...
    @overload
    def __get__(self, owner: Awaiting, _: type) -> Callable[P, AsyncIterator[T]]: ...
    def __get__(self, owner: Any, _: type) -> Any:
        return self if owner is None else lambda *args, **named: owner.walk(self._walk(owner, *args, **named))


class Operation[**P, T](Method[P, T]):
    """One route. `takes` is its body or its query. Where it joins both, `query` is the latter's part."""

    def __init__(
        self,
        route: str,
        takes: Callable[P, Any],
        reply: type[T],
        *,
        query: type[Query] | None = None,
        repeatable: bool = False,
        path_values: int = 0,
    ) -> None:
        super().__init__(self._steps)
        self.method, self.path = route.split()
        self.takes, self.reply, self._repeatable = takes, reply, repeatable
        if query is None:
            query = takes if isinstance(takes, type) and issubclass(takes, Query) else Query
        self._query_fields = query.__struct_fields__
        self._path_values = path_values

    def call(self, connection: Connection, /, *args: Any, **named: Any) -> Call[T]:
        if len(args) < self._path_values:
            raise TypeError(f"{self.path} needs its path's values first, by position.")
        values = iter(args[: self._path_values])
        given = signature(self.takes).bind(*args[self._path_values :], **named).arguments
        # A game's or a board's settings start with the id that its path needs.
        path = PATH_VALUE.sub(lambda name: _segment(name[1], next(values, given.get("id"))), self.path)
        if "achieved_at" in getattr(self.takes, "__struct_fields__", ()) and not given.get("achieved_at"):
            given["achieved_at"] = connection.now()
        query = {name: given.pop(name) for name in self._query_fields if name in given}
        return Call(self.method, path, self.reply, given or None, query, self._repeatable)

    def pages[Item](self, items: Callable[[T], Sequence[Item]]) -> Iterating[P, Item]:
        """Iterates over the items of every page. `limit` is the size of a page."""

        def walk(connection: Connection, /, *args: Any, **named: Any) -> Walk[Item]:
            calls = [self.call(connection, *args, **named)]

            def page(call: Call[T]) -> Steps[Sequence[Item]]:
                reply: Any = yield from connection.exchange(call)
                if reply.next_cursor:
                    calls.append(
                        replace(call, query={**call.query, "offset": None, "cursor": reply.next_cursor})
                    )
                return items(reply)

            while calls:
                yield page(calls.pop())

        return Iterating(walk)

    def _steps(self, connection: Connection, /, *args: Any, **named: Any) -> Steps[T]:
        return connection.exchange(self.call(connection, *args, **named))


def by_id[T, **P](
    route: str, takes: Callable[P, Any], reply: type[T], **how: Any
) -> Operation[Concatenate[str, P], T]:
    """An operation that first takes its path's value."""
    return Operation(route, cast(Any, takes), reply, path_values=1, **how)


def by_two_ids[T, **P](
    route: str, takes: Callable[P, Any], reply: type[T], **how: Any
) -> Operation[Concatenate[str, str, P], T]:
    return Operation(route, cast(Any, takes), reply, path_values=2, **how)


def _segment(name: str, value: object) -> str:
    """An id such as `..` would name another route."""
    if not isinstance(value, str) or value in ("", ".", "..") or "/" in value:
        raise ValueError(f"`{name}` must be text with no `/`, and not empty, `.` or `..`: {value!r}.")
    return quote(value, safe="")
