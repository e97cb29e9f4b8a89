"""Damaged scores, period names and import files are read exactly, or refused in the project's own words."""

import io
import json
import random
from collections import Counter
from contextlib import suppress
from fractions import Fraction
from functools import partial

import pytest

from laurels.cli.importing.checking import Checking
from laurels.cli.importing.layout import Layout, is_header
from laurels.cli.importing.options import AS_FOUND, RESULTS, UNNAMED
from laurels.cli.importing.rows import RowReader
from laurels.cli.importing.spool import Spool
from laurels.cli.importing.tables import open_table
from laurels.cli.output import Failure
from laurels.domain.boards import Rules
from laurels.domain.callers import Caller
from laurels.domain.errors import Problem
from laurels.domain.imports import Begun, Translator
from laurels.domain.moments import to_ms
from laurels.http.routing import decoded
from laurels.store.scratch import scratch
from laurels.wire.base import Score, decoder, encode
from laurels.wire.boards import Board, Column, CronWindow
from laurels.wire.games import Game
from tests.fuzz.mutations import EFFORT, damaged
from tests.harness import MONDAY_NOON

NOW_MS = to_ms(MONDAY_NOON)
WINDOWS = ("all_time", "daily", "weekly", "monthly", "rolling_7d", CronWindow("blitz", "0 */4 * * *"))


def rules(**settings):
    return Rules("g", 1, 1, Board("b", **settings))


@pytest.mark.parametrize("decimals", [0, 3, 18])
def test_a_score_is_read_exactly_or_refused(decimals):
    rng, columns, taken = random.Random(decimals), rules(columns=(Column(decimals=decimals),)).columns, 0
    decode = decoder(Score).decode
    for _ in range(3000 * EFFORT):
        text = damaged(rng, rng.choice(["1", "-0.125", '"2.5"', "1e3", "[4]", "9223372036854775807"]))
        with suppress(Problem):
            [value] = columns.parse(score := decoded(decode, text.encode()))
            [number] = score if isinstance(score, list) else [score]
            assert (Fraction(number) * 10**decimals if number else 0) == value, text
            assert columns.parse(decode(encode(columns.show((value,))))) == (value,)
            taken += 1
    assert taken > 100


@pytest.mark.parametrize("zone", ["UTC", "Pacific/Apia", "America/St_Johns"])
def test_a_period_has_one_name_and_any_other_is_refused(zone):
    rng, calendar, taken = random.Random(zone), rules(windows=WINDOWS, time_zone=zone).calendar, 0
    for _ in range(3000 * EFFORT):
        window = rng.choice(calendar.windows)
        name = calendar.current(window, NOW_MS).name
        name = damaged(rng, name) if rng.random() < 0.8 else rng.choice(["0001", "0999", "9999"]) + name[4:]
        with suppress(Problem):
            assert calendar.find(window, name, NOW_MS).name == name
            taken += 1
    assert taken > 20


ROW = {"player_id": "ada", "score": 1.5, "achieved_at": "2026-10-12T10:00:00Z", "metadata": {"car": 7}}
FILES = {
    "csv": 'player_id,score,achieved_at,region,metadata\nada,1.5,2026-10-12T10:00:00Z,eu,"{""car"":7}"\n',
    "local": "player;score;achieved_at\nada;1.234,5;13/01/2026 10:00\nbo;62,5;1760000000\n",
    "totals": "player_id,score,window,period,segment\nada,1,weekly,2026-W41,region:eu\n",
    "bare": "ada\t12\nbo\t13\n",
    "nakama": "leaderboard_id,owner_id,score,subscore,update_time,expiry_time\n"
    "b,ada,5,0,2026-10-05 10:00:00.5+00,2026-10-06 00:00:00+00\n",
    "json": json.dumps({"scores": [ROW | {"segments": {"region": "eu"}}]}),
    "lines": f"{json.dumps(ROW)}\n{json.dumps(ROW | {'score': [2], 'achieved_at': 1760000000})}\n",
}


def rows_in(path):
    """The steps of `laurels import` that come before it sends."""
    board = rules(columns=(Column(decimals=2),), windows=WINDOWS[:3], segments={"region": ["eu"]})
    table = open_table(path, "utf-8", partial(is_header, board, UNNAMED))
    reader = RowReader(table, Layout(table, board, UNNAMED), board, AS_FOUND, RESULTS, NOW_MS)
    translator = Translator(board, Caller("manager", "", Game("g")), Begun("0" * 32, NOW_MS, 0), NOW_MS)
    with scratch() as space:
        checking = Checking(table, reader, translator, space)
        checking.fill(Spool(io.BytesIO()), lambda _: None)
    return checking.rows


@pytest.mark.parametrize("kind", FILES)
def test_a_damaged_file_is_read_or_refused(kind, tmp_path):
    rng, path, outcomes = random.Random(kind), tmp_path / "scores", Counter()
    path.write_text(FILES[kind])
    assert rows_in(path)
    for _ in range(300 * EFFORT):
        path.write_text(text := damaged(rng, FILES[kind]), "utf-8")
        try:
            outcomes["read"] += bool(rows_in(path))
        except Failure, Problem:
            outcomes["refused"] += 1
        except Exception as error:
            raise AssertionError(repr(text)) from error
    assert min(outcomes["read"], outcomes["refused"]) > 10


@pytest.mark.parametrize("padding", [0, 2**16 - 2000], ids=["in one read", "across two"])
def test_an_endless_integer_is_refused(tmp_path, padding):
    path = tmp_path / "scores.json"
    path.write_text(f'[{{"player_id": "ada",{" " * padding}"score": {"9" * 4301}}}]')
    with pytest.raises(Failure, match="digits"):
        rows_in(path)
