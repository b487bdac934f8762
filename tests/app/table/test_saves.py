import hashlib
import os
import re
import shutil
from datetime import UTC, datetime

import pytest

from mattazza_app.table import SaveError, TableError, saves
from mattazza_app.table.bots import Bot
from mattazza_app.table.records import game_at
from mattazza_app.table.saves import (
    SavedMatch,
    Tally,
    bot_of,
    checked,
    matches_folder,
    next_rung,
    read_saves,
    tallies,
)
from mattazza_app.table.table import Table
from mattazza_env import Record, RecordError, Rules, evaluate, load_player, read_records
from mattazza_env.specs.identity import LoadedPlayer
from places import STORED
from recording import played

LOWEST = "def bot(view, rng):\n    return view.legal_cards[0]\n"


def start(seed=1, bot="random", load=load_player):
    return Table.start([None, bot, bot, bot], load, rules="out_at=1", seed=seed)


def move(table):
    table.play(table.position.view.legal_cards[0]) if table.is_your_turn else table.advance()


def listed(table):
    return SavedMatch.parse(table.id, table.path.read_bytes())


def as_format_2(table):
    text = re.sub(r"Tag (played-at|practice):.*\n", "", table.path.read_text())
    table.path.write_text(text.replace("save-format: 3", "save-format: 2"))


def test_matches_are_listed_by_when_they_were_played_whatever_their_files_say():
    before, (first, second) = datetime.now(UTC).replace(microsecond=0), (start(), start())
    move(first)
    os.utime(first.path, (0, 86_400))
    (old,) = shutil.copytree(STORED / "matches-1", matches_folder(), dirs_exist_ok=True).glob("20261225-115933-*")
    old.rename(old := old.with_stem("20250102-030405-0123abcd"))
    matches, _ = read_saves()
    assert [match.id for match in matches] == [first.id, second.id, old.stem]
    assert before <= matches[0].played_at <= datetime.now(UTC)
    assert matches[2].played_at == datetime(2025, 1, 2, 3, 4, 5).astimezone()


def test_files_that_cannot_be_opened_are_named_with_the_reason():
    good, cut, foreign, newer = (start(seed) for seed in range(4))
    cut.path.write_bytes(cut.path.read_bytes()[:-30])
    foreign.path.write_text(foreign.record().to_text())
    newer.path.write_text(newer.path.read_text().replace("save-format: 3", "save-format: 99"))
    (matches_folder() / "notes.txt").write_text("not a match")
    matches, damaged = read_saves()
    assert [match.id for match in checked(matches, damaged)] == [good.id]
    assert f"{cut.path.name} is damaged: line" in damaged[cut.id] and "not a saved match" in damaged[foreign.id]
    assert "has format version 99, and this release reads up to 3" in damaged[newer.id] and len(damaged) == 3
    with pytest.raises(RecordError, match="is damaged: line"):
        Table.reopen(cut.id, load_player)


def test_a_save_that_an_editor_has_saved_again_reads_the_same():
    table = start()
    before, text = listed(table).save, table.path.read_text()
    for data in (text.replace("\n", "\r\n").encode("utf-8-sig"), text.replace("\n", " \n").encode()):
        table.path.write_bytes(data)
        assert listed(table).save == before


def test_listing_plays_no_match_through(monkeypatch):
    start()
    monkeypatch.setattr(saves, "_read_record", None)
    assert len(read_saves()[0]) == 1


def test_the_outcome_in_the_header_is_that_of_the_whole_match_and_a_human_who_is_out_has_lost():
    seen = set()
    for seed in range(4):
        table = start(seed)
        while not table.is_over:
            move(table)
            expected = "won" if 0 in table.winners else "lost" if table.can_skip or table.is_over else None
            assert (listed(table).outcome, listed(table).is_over) == (expected, table.is_over)
            seen.add((expected, table.is_over))
    assert seen == {(None, False), ("lost", False), ("lost", True), ("won", True)}


def test_practice_is_remembered_and_is_recognised_in_saves_of_format_2():
    real = start()
    practice = Table.take_over(game_at(Record.from_game(played(6)), 0, 1, 2, seed=5), real.bots, load_player)
    move(Table.reopen(practice.id, load_player))
    for _ in range(2):
        assert (listed(real).is_practice, listed(practice).is_practice) == (False, True)
        as_format_2(real), as_format_2(practice)


def test_a_save_of_format_2_knows_a_bot_with_helper_modules_and_notices_an_edit(tmp_path):
    (tmp_path / "its_helper.py").touch()
    (file := tmp_path / "mine.py").write_text(f"import its_helper\n{LOWEST}")
    bot = Bot.named(f"{file}:bot")
    old_hash = hashlib.sha256(f"{hashlib.sha256(file.read_bytes()).hexdigest()}:bot".encode()).hexdigest()
    as_format_2(table := start(bot=bot))
    table.path.write_text(table.path.read_text().replace(bot.identity.sha256, old_hash))
    assert listed(table).bots[1] == bot and old_hash != bot.identity.sha256
    file.write_text(LOWEST)
    assert "has changed" in listed(table).bots[1].warning(bot.as_it_is_now())


def results(*lines):
    """Newest first, each as "won heuristic" or "lost random random novice practice"."""
    for id, line in enumerate(lines):
        outcome, *names = line.removesuffix(" practice").split()
        bots = (None, *map(Bot.named, (names * 3)[:3]))
        points = (0, 0, 5, 5) if outcome == "won" else (5, 0, 0, 0)
        yield SavedMatch(str(id), datetime.now(UTC), bots, 1, line.endswith("practice"), Rules(), points, "")


def test_the_record_counts_each_opponent_and_each_mix_but_no_practice():
    matches = results("won heuristic", "won heuristic practice", "lost heuristic", "won random", "won random casual")
    assert tallies(list(matches)) == [
        Tally("random", 1, 0, True),
        Tally("heuristic", 1, 1, False),
        Tally("casual and random", 1, 0, True),
    ]


@pytest.mark.parametrize(
    ("lines", "rung"),
    [
        ([], "random"),
        (["won master practice", "lost master"], "random"),
        (["lost casual", "won random"], "casual"),
        (["won heuristic", "lost heuristic", "won heuristic", *["lost heuristic"] * 5], "novice"),
        (["won master"], "master"),
    ],
)
def test_the_next_rung_is_above_the_highest_one_that_was_beaten_lately(lines, rung):
    assert next_rung(tallies(list(results(*lines)))) == rung


def test_the_saved_hash_is_that_of_the_player_that_was_loaded_and_it_keeps_its_seat(tmp_path):
    (file := tmp_path / "mine.py").write_text(LOWEST)
    stale = Bot.named(f"{file}:bot")
    file.write_text(f"{LOWEST}# edited\n")
    loaded, table = stale.as_it_is_now(), start(bot=stale, load=LoadedPlayer.load)
    file.write_text("raise SystemExit")
    move(table)
    assert listed(table).bots[1] == loaded != stale


def test_a_records_opponents_are_known_by_their_tags_or_by_a_built_in_name(tmp_path):
    evaluate("novice", "montecarlo:2", matches=1, workers=1, record=tmp_path / "eval.txt")
    record = next(read_records(tmp_path / "eval.txt"))
    assert {bot_of(record, seat) for seat in range(4)} == {Bot.named("novice"), Bot.named("montecarlo:2")}
    typed = Record.from_game(played(4), ["Ada", "heuristic:bot", "runs/mine", ""])
    assert [bot_of(typed, seat) for seat in range(4)] == [None] * 4


def test_a_home_that_cannot_be_written_gets_an_error_that_names_the_remedy(tmp_path, monkeypatch):
    (tmp_path / "home").write_text("a file in the way stops even root")
    monkeypatch.delenv("MATTAZZA_DATA_DIR")
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path / "home" / "data")
    assert read_saves() == ([], {})
    with pytest.raises(SaveError, match=r"cannot save the match in .*home.*MATTAZZA_DATA_DIR"):
        start()


def test_a_game_is_taken_up_at_any_position_of_a_record_and_hidden_hands_are_guessed():
    record = Record.from_text((STORED.parent / "records" / "match.txt").read_text("utf-8"))
    game = game_at(record, 1, 2, 9, seed=3)
    assert (game.rounds, game.hands) == (record.rounds[:1], record.hands(round=2, plays=9))
    assert game.view(1) == record.view(1, round=2, plays=9)
    guessed = game_at(Record.from_game(game, seat=1), 1, 2, 9, seed=3)
    assert guessed.view(1) == game.view(1) and guessed.hands != game.hands
    with pytest.raises(TableError, match="no card left"):
        game_at(record, 1, 1, 40)
