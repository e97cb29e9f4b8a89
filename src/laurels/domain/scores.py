"""Scores as whole numbers: each column scaled by its decimals. Nothing is ever rounded."""

from decimal import Context, Decimal, DecimalException, Inexact, InvalidOperation, Overflow

from laurels.domain.errors import Invalid, ScoreOutOfRange
from laurels.wire.base import Number, Score
from laurels.wire.boards import Column

type Values = tuple[int, ...]

LOWEST, HIGHEST = -(2**63), 2**63 - 1
EXACT = Context(prec=40, Emax=40, traps=[Inexact, InvalidOperation, Overflow])


def scaled(number: Number, column: Column, field: str) -> int:
    try:
        value = int(EXACT.to_integral_exact(EXACT.scaleb(number, column.decimals)))
    except Overflow:
        value = HIGHEST + 1
    except DecimalException, ValueError, OverflowError:
        raise Invalid(
            f"`{field}` must be a number with at most {column.decimals} decimals in column `{column.name}`."
        ) from None
    if not LOWEST <= value <= HIGHEST:
        raise ScoreOutOfRange(f"`{field}` does not fit the 64 bits of column `{column.name}`.")
    return value


class Columns:
    """Converts between a board's scores as users write them and as they are ranked."""

    def __init__(self, columns: tuple[Column, ...]) -> None:
        if len({column.name for column in columns}) < len(columns):
            raise Invalid("`columns` must have distinct names.")
        self._columns = columns
        self._bounds = [
            (
                LOWEST if column.min is None else scaled(column.min, column, "min"),
                HIGHEST if column.max is None else scaled(column.max, column, "max"),
            )
            for column in columns
        ]
        if any(lowest > highest for lowest, highest in self._bounds):
            raise Invalid("`min` of a column must not be above its `max`.")
        self.plain = len(columns) == 1 and not columns[0].decimals

    def parse(self, score: Score) -> Values:
        if self.plain and type(score) is int and self._bounds[0][0] <= score <= self._bounds[0][1]:
            return (score,)
        numbers = score if isinstance(score, list) else [score]
        if len(numbers) != len(self._columns):
            names = ", ".join(column.name for column in self._columns)
            raise Invalid(f"`score` must have one number for each column: {names}.")
        values = []
        for number, column, (lowest, highest) in zip(numbers, self._columns, self._bounds, strict=True):
            value = scaled(number, column, "score")
            if not lowest <= value <= highest:
                limit = f"at least {column.min}" if value < lowest else f"at most {column.max}"
                raise ScoreOutOfRange(f"`score` must be {limit} in column `{column.name}`.")
            values.append(value)
        return tuple(values)

    def show(self, values: Values) -> Score:
        if self.plain:
            return values[0]
        numbers: list[Number] = [
            Decimal(value).scaleb(-column.decimals) if column.decimals else value
            for value, column in zip(values, self._columns, strict=True)
        ]
        return numbers if len(numbers) > 1 else numbers[0]
