"""Reads CSV, JSON and JSON Lines as one thing: named columns, and rows that can be streamed again."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import ijson
import msgspec

from laurels.cli.output import Failure
from laurels.wire.base import decoder

# In order of preference, where two would fit: a comma may be a decimal mark.
DELIMITERS = "\t;,|"
HEADER_WITHIN_LINES = 50
MAX_KEYS = 1000
MAX_LINE_CHARS = 2**20
MAX_DIGITS = 4300
AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")
NUMBER = re.compile(r"\s*[-+]?[\d.,]+\s*")

# Each with the number of its line or record.
type Rows = Iterator[tuple[int, list[Any]]]


@dataclass
class Table:
    """`columns` is empty for a file that starts with its data. Only CSV has a `delimiter`."""

    columns: Sequence[str]
    rows: Callable[[], Rows]
    unit: str = "line"
    delimiter: str = ""


def open_table(path: Path, encoding: str, is_header: Callable[[Sequence[str]], bool]) -> Table:
    try:
        # The signature variant reads the same, and drops a byte-order mark.
        encoding = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        with _text(path, encoding) as file:
            start = file.read(4096).lstrip("\ufeff").lstrip()
    except LookupError:
        raise Failure(f"--encoding {encoding} is unknown. Use a name such as cp1252 or utf-16.") from None
    if not start:
        raise Failure("The file is empty.")
    if "\0" in start or start.startswith("PK\3\4"):
        raise _undecodable(encoding)
    if not re.match(r'\{\s*["}]|\[\s*[\]{[]', start):
        return _csv(partial(_records, path, encoding), is_header)
    prefix = _array_prefix(path, encoding)
    objects = partial(_array, path, encoding, prefix) if prefix else partial(_json_lines, path, encoding)
    return _of_objects(objects, "record" if prefix else "line")


def _undecodable(encoding: str) -> Failure:
    return Failure(
        f"The file is not text in {encoding.removesuffix('-sig')}. Name its encoding with --encoding, "
        "such as cp1252 or utf-16. Save a workbook as CSV first."
    )


@contextmanager
def _text(path: Path, encoding: str) -> Iterator[IO[str]]:
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield file
    except UnicodeError:
        raise _undecodable(encoding) from None


def _lines(file: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE_CHARS), ""), 1):
        if len(line) == MAX_LINE_CHARS:
            raise Failure(f"Line {number} is over {MAX_LINE_CHARS:,} characters, which no row of scores is.")
        yield line


def _records(path: Path, encoding: str, delimiter: str, after: int = 0, strict: bool = True) -> Rows:
    """Those below line `after` that hold anything. Unless `strict`, a stray quote swallows rows."""
    with _text(path, encoding) as file:
        reader = csv.reader(
            islice(_lines(file), after, None), delimiter=delimiter, skipinitialspace=True, strict=strict
        )
        line = after
        try:
            for cells in reader:
                if cells and (cells[0].strip() or "".join(cells).strip()):
                    yield line + 1, cells
                line = after + reader.line_num
        except csv.Error as error:
            raise Failure(f"Line {line + 1} is not CSV ({error}). Check its quotation marks.") from None


def _csv(records: Callable[..., Rows], is_header: Callable[[Sequence[str]], bool]) -> Table:
    samples: dict[str, list[tuple[int, list[str]]]] = {}
    for delimiter in DELIMITERS:
        sample = samples[delimiter] = []
        # If this is the right delimiter, reading the rows will meet the fault again.
        with suppress(Failure):
            sample.extend(islice(records(delimiter, strict=False), HEADER_WITHIN_LINES))
    headers = [
        (line, d, cells) for d, sample in samples.items() for line, cells in sample if is_header(cells)
    ]
    if headers:
        line, delimiter, cells = min(headers, key=lambda found: found[0])
        return Table(cells, partial(records, delimiter, line + "".join(cells).count("\n")), "line", delimiter)

    def usual_width(delimiter: str) -> tuple[int, int]:
        """How many rows have it, and what it is."""
        widths = Counter(len(cells) for _, cells in samples[delimiter] if len(cells) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 1))

    delimiter = max(DELIMITERS, key=lambda delimiter: usual_width(delimiter)[0])
    width = usual_width(delimiter)[1]
    first = next((cells for _, cells in records(delimiter) if len(cells) >= width), [])
    named = [] if any(map(NUMBER.fullmatch, first)) else first
    return Table(named, partial(records, delimiter), "line", delimiter)


type Objects = Iterator[tuple[int, Any]]


class _Utf8:
    """What ijson reads. An integer with more digits than Python converts would crash its C parser."""

    def __init__(self, file: IO[str]) -> None:
        self._file, self._recent = file, b""

    def read(self, size: int) -> bytes:
        chunk = self._file.read(size).encode()
        self._recent = self._recent[-MAX_DIGITS:] + chunk.translate(AS_ZEROS)
        if b"0" * (MAX_DIGITS + 1) in self._recent:
            raise Failure(f"The file has a number of over {MAX_DIGITS:,} digits, which no score is.")
        return chunk


@contextmanager
def _json_bytes(path: Path, encoding: str) -> Iterator[Any]:
    try:
        with _text(path, encoding) as file:
            yield _Utf8(file)
    except (ijson.JSONError, ValueError, ArithmeticError) as error:
        raise Failure(f"The file is not JSON: {str(error).strip()}") from None


def _array_prefix(path: Path, encoding: str) -> str | None:
    """Of the records: the document's array, or its first array of objects. None for JSON Lines."""
    with _json_bytes(path, encoding) as file:
        last = None
        for prefix, event, _ in ijson.parse(file, multiple_values=True, buf_size=256):
            if not prefix and event in ("start_array", "end_map"):
                return "item" if event == "start_array" else None
            if last == "start_array" and event == "start_map" and prefix.count(".") == 1:
                return None if _has_object_per_line(path, encoding) else str(prefix)
            last = event
    return None


def _has_object_per_line(path: Path, encoding: str) -> bool:
    with suppress(Failure):
        return len(list(islice(_json_lines(path, encoding), 2))) == 2
    return False


def _array(path: Path, encoding: str, prefix: str) -> Objects:
    with _json_bytes(path, encoding) as file:
        yield from enumerate(ijson.items(file, prefix), 1)


def _json_lines(path: Path, encoding: str) -> Objects:
    decode = decoder(object).decode
    with _text(path, encoding) as file:
        for number, line in enumerate(_lines(file), 1):
            try:
                if not line.isspace():
                    yield number, decode(line)
            except (msgspec.DecodeError, RecursionError, ArithmeticError) as error:
                raise Failure(f"Line {number} is not one JSON object: {error}.") from None


def _of_objects(objects: Callable[[], Objects], unit: str) -> Table:
    """Any record may bring a key that the others lack."""
    keys: dict[str, Any] = {}
    for number, record in objects():
        if type(record) is not dict:
            raise Failure(f"{unit.capitalize()} {number} is not an object, with `player_id` and `score`.")
        keys |= record
        if len(keys) > MAX_KEYS:
            raise Failure(f"The records have over {MAX_KEYS} different keys. Give each row the same ones.")
    columns = list(keys)
    return Table(columns, lambda: ((n, list(map(record.get, columns))) for n, record in objects()), unit)
