"""Describes each call once. A handler's signature gives its validation, its OpenAPI entry and its reference.

A handler takes, by name, any of: `caller`, `request`, `query`, `body`, and its path's parameters. A `board`
annotated as `Rules` is looked up for it, and a path's `game` becomes the caller's game.

    @route("GET", "/v1/boards/{board}/top", EVERYONE)
    async def top(self, board: Rules, query: TopQuery) -> Top: ...
"""

import inspect
from collections.abc import Awaitable, Callable, Iterable
from functools import lru_cache
from typing import Any, get_args, get_type_hints

import msgspec
from falcon.uri import parse_query_string
from msgspec import UNSET, Struct, UnsetType, structs

from laurels.domain.boards import Rules
from laurels.domain.callers import STAFF, Roles
from laurels.domain.errors import Invalid, Unreadable
from laurels.wire.base import Body, Query, decoder
from laurels.wire.scores import Batch

JSON = ("content-type", "application/json")
SEE_REFERENCE = "The reference at /docs lists the fields."
MAX_VALUES = 20_000


class Response(Struct, gc=False):
    """For a handler that sets its own status, headers or bytes."""

    body: bytes
    headers: list[tuple[str, str]]
    status: int = 200


class Streamed:
    """Returned by a handler that has written its own response through `request.protocol`."""


def route[H: Callable[..., Awaitable[Any]]](
    method: str,
    path: str,
    roles: Roles | None,
    status: int = 200,
    *also: int,
    body: type | None = None,
    media: str = "*/*",
) -> Callable[[H], H]:
    """With no `roles`, anyone may call. `also` are other statuses of success.

    `body` stands in for a type that cannot be an annotation, and `media` for a reply that is not JSON.
    """

    def mark(handler: H) -> H:
        vars(handler)["route"] = method, path, roles, status, also, body, media
        return handler

    return mark


class Route:
    def __init__(self, handler: Callable[..., Awaitable[Any]], group: object) -> None:
        self.handler, self.group = handler, group
        self.method: str
        self.path: str
        self.roles: Roles | None
        self.method, self.path, self.roles, self.status, self.also, body, self.media = vars(handler)["route"]
        hints = get_type_hints(handler, include_extras=True)
        returned = hints.pop("return")
        self.takes = frozenset(hints)
        self.finds_board = hints.get("board") is Rules
        self.query: type[Query] = hints.get("query", Query)
        self.body: Any = body or hints.get("body")
        self.reply: Any = next(
            (
                kind
                for kind in get_args(returned) or [returned]
                if kind not in (Response, Streamed, type(None))
            ),
            None,
        )
        self.decode = decoder(self.body).decode if self.body else None
        # Only staff have calls that need more values, and a batch is checked score by score.
        self.counts_values = not (self.roles and self.roles <= STAFF) and self.body is not Batch


def routes_of(groups: Iterable[object]) -> list[Route]:
    return [
        Route(getattr(group, name), group)
        for group in groups
        for name, member in vars(type(group)).items()
        if inspect.isfunction(member) and "route" in vars(member)
    ]


def partial(whole: type[Body], name: str) -> type[Body]:
    """The same fields, each optional, so that what was left out can be told from a default."""
    hints = get_type_hints(whole, include_extras=True)
    fields = [(field, hints[field] | UnsetType, UNSET) for field in whole.__struct_fields__]
    return msgspec.defstruct(name, fields, bases=(Body,), namespace={"whole": whole})  # type: ignore[return-value]


def given(body: Body) -> dict[str, Any]:
    return {field: value for field, value in structs.asdict(body).items() if value is not UNSET}


def check_values(raw: bytes | msgspec.Raw) -> None:
    """Decoding builds every value before it checks a length, and 4 MiB can hold a million of them."""
    if len(raw) > MAX_VALUES:
        between_quotes = bytes(raw).replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', 4 * MAX_VALUES)
        if sum(map(b"".join(between_quotes[::2]).count, b",[{")) > MAX_VALUES:
            raise Invalid(
                f"The JSON holds over {MAX_VALUES} values, so some field is too long. {SEE_REFERENCE}"
            )


def decoded[T](decode: Callable[[Any], T], raw: bytes | msgspec.Raw) -> T:
    try:
        return decode(raw)
    except msgspec.ValidationError as error:
        raise Invalid(f"{_brief(error)}. {SEE_REFERENCE}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Unreadable(f"The body must be JSON in UTF-8. {_brief(error)}.") from None
    except RecursionError, ArithmeticError:
        raise Invalid("The body nests too deeply, or holds a number out of all range.") from None


@lru_cache(maxsize=4096)
def parsed_query(shape: type[Query], text: str) -> Query:
    try:
        return msgspec.convert(parse_query_string(text), shape, strict=False)
    except msgspec.ValidationError as error:
        raise Invalid(f"In the query string: {_brief(error)}. {SEE_REFERENCE}") from None


def _brief(error: Exception) -> str:
    """The message may quote a value of any length, and ends with where it is."""
    message = str(error).replace("`$.", "`")
    return message if len(message) < 300 else f"{message[:150]} … {message[-100:]}"
