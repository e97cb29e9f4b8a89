"""The JSON codec, and the field types that every call shares.

A fraction is read as a `Decimal` and written back digit for digit: no float ever holds a score.
"""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any

from msgspec import Meta, Struct, json

SLUG_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$(?!\n)"
PLAIN_TEXT_PATTERN = r"^[^\x00-\x1f\x7f-\x9f]*$(?!\n)"

Slug = Annotated[str, Meta(pattern=SLUG_PATTERN, description="Up to 64 letters, digits, `_`, `.` or `-`.")]
Id = Annotated[str, Meta(min_length=1, max_length=128, description="Printable Unicode.")]
Name = Annotated[str, Meta(max_length=64, pattern=PLAIN_TEXT_PATTERN)]
Title = Annotated[str, Meta(max_length=200, pattern=PLAIN_TEXT_PATTERN)]
Url = Annotated[str, Meta(max_length=1024, pattern=r"^https?://[^\x00-\x20\x7f]+$(?!\n)")]
Moment = Annotated[datetime, Meta(tz=True)]
PageSize = Annotated[int, Meta(ge=1, le=1000)]
Cursor = Annotated[str, Meta(description="`next_cursor` of the page before.")]
Number = int | Decimal
Score = int | Decimal | list[int | Decimal]
JsonObject = Annotated[Any, Meta(extra_json_schema={"type": "object"})]

encode = json.Encoder(decimal_format="number").encode


def decoder[T](shape: type[T]) -> json.Decoder[T]:
    return json.Decoder(shape, float_hook=Decimal)


class Body(Struct, forbid_unknown_fields=True):
    """A request body. A misspelt field is refused, never ignored."""


class Query(Struct, forbid_unknown_fields=True, frozen=True, kw_only=True):
    """A query string."""

    game: Annotated[str, Meta(description="The admin key's game, once there are several.")] | None = None


class PageQuery(Query, frozen=True, kw_only=True):
    limit: PageSize = 100
    cursor: Cursor | None = None


class ProblemDetails(Struct, omit_defaults=True):
    """An error, as RFC 9457 describes. `code` is stable; `detail` names the cause and the remedy."""

    status: int
    code: str
    title: str
    detail: str
    retry_after_seconds: int | None = None
