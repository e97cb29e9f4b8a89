"""`laurels apply`: makes games and boards match a TOML file. It never deletes one.

A board is declared whole, so a setting that is left out returns to its default. The exception is `paused`,
which an operator may have set for a reason. Of a game, only the settings that are written down are managed.
"""

import tomllib
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, structs

from laurels.cli.connection import NEARBY, Connection, game_of
from laurels.cli.output import Failure, counted, note, printable
from laurels.client import Call, Client, Refused
from laurels.domain.boards import check_settings, with_defaults
from laurels.domain.errors import Problem
from laurels.wire.base import Body, encode
from laurels.wire.boards import Board
from laurels.wire.games import Game

type Table = dict[str, Any]

# TOML has no null.
UNSET_WORD = "none"
TEXT_SETTINGS = ("title", "default_board")


class Declared(Body):
    """Top-level `boards` belong to the command's game."""

    games: dict[str, Table] = {}
    boards: dict[str, Table] = {}


class Step(Struct):
    lines: list[str]
    take: Callable[[], object]


def apply(file: Path, /, *, dry_run: bool = False, server: Connection = NEARBY) -> None:
    """Prints each difference, then removes it. Nothing is ever deleted.

    Args:
        file: Tables such as `[boards.ranked]`, `[games.racer]` and `[games.racer.boards.laps]`.
        dry_run: Only print the differences.
    """
    try:
        document = tomllib.loads(file.read_text("utf-8-sig"), parse_float=Decimal)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise Failure(f"{file} must be TOML in UTF-8: {error}") from None
    declared = _converted(document, Declared, str(file))
    with server.client() as client:
        if declared.boards:
            own = declared.games.setdefault(game_of(client), {})
            if "boards" in own:
                raise Failure("One game's boards are under both `[boards]` and `[games]`. Keep to one.")
            own["boards"] = declared.boards
        existing = {game.id: game for game in client.iter_games(limit=1000)}
        # Every table is checked before the first change.
        steps = [
            step
            for game_id, table in declared.games.items()
            for step in _game_steps(client, game_id, table, existing.get(game_id))
        ]
        for done, step in enumerate(steps):
            print("\n".join(map(printable, step.lines)), flush=True)
            try:
                if not dry_run:
                    step.take()
            except Refused as refusal:
                raise Failure(f"{refusal} Stopped after {counted(done, 'change')}.") from None
    changes = counted(len(steps), "change")
    note("Nothing to change." if not steps else f"{changes} to make." if dry_run else f"Made {changes}.")


def _game_steps(client: Client, game_id: str, table: Table, held: Game | None) -> Iterator[Step]:
    where = f"game {game_id}"
    boards = _converted(table.pop("boards", {}), dict[str, Table], where)
    wanted = _settings(game_id, table, Game, where)
    given = {name: getattr(wanted, name) for name in table if name not in ("id", "pruned_before")}
    if held is None:
        yield Step(_added(where, given), partial(client.create_game, game_id, **given))
    elif lines := _changed(where, held, given):
        yield Step(lines, partial(client.change_game, game_id, **given))

    stored = {board.id: board for board in client.iter_boards(game=game_id, limit=1000)} if held else {}
    for board_id, board_table in boards.items():
        yield from _board_steps(client, game_id, board_id, board_table, stored.pop(board_id, None))
    if boards and stored:
        note(f"Game {game_id} also has boards that the file lacks, and keeps them: {', '.join(stored)}.")


def _board_steps(
    client: Client, game_id: str, board_id: str, table: Table, held: Board | None
) -> Iterator[Step]:
    where = f"board {game_id}/{board_id}"
    table = with_defaults(table, None)
    wanted = _settings(board_id, table, Board, where)
    try:
        check_settings(wanted)
    except Problem as problem:
        raise Failure(f"In {where}: {problem}") from None
    given = {name: value for name, value in structs.asdict(wanted).items() if name != "id"}
    if "paused" not in table:
        del given["paused"]
    if held is None:
        lines = _added(where, {name: given[name] for name in table if name != "id"})
        call = Call("POST", "/v1/boards", bytes, given | {"id": board_id}, {"game": game_id})
    else:
        lines = _changed(where, held, given)
        call = Call("PATCH", f"/v1/boards/{board_id}", bytes, given, {"game": game_id})
    if lines:
        yield Step(lines, partial(client.send, call))


def _settings[S: (Game, Board)](id: str, table: Table, shape: type[S], where: str) -> S:
    if table.get("id", id) != id:
        raise Failure(f"In {where}: the table's name is the `id`. Leave it out.")
    unset = {name: None for name, value in table.items() if value == UNSET_WORD and name not in TEXT_SETTINGS}
    return _converted(table | unset | {"id": id}, shape, where)


def _converted[T](value: object, shape: type[T], where: str) -> T:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise Failure(f"In {where}: {str(error).replace('`$.', '`')}.") from None


def _added(where: str, given: Table) -> list[str]:
    return [f"+ {where}", *(f"    {name} = {encode(value).decode()}" for name, value in given.items())]


def _changed(where: str, held: Struct, given: Table) -> list[str]:
    lines = [
        f"    {name}: {encode(before).decode()} -> {encode(value).decode()}"
        for name, value in given.items()
        if (before := getattr(held, name)) != value
    ]
    return [f"~ {where}", *lines] if lines else []
