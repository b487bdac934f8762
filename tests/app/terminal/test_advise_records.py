import json
import re

import pytest

from mattazza_app.terminal.board import PLACES
from mattazza_app.terminal.replay import print_matches
from mattazza_env import Card, MattazzaError, Record, read_records
from mattazza_env.cards import PACKS
from places import STORED
from recording import GOLDEN, played
from typing_user import run, typing

ADVISE = ("advise", "--player", "montecarlo:2")
HAND, MANO = "4c 5c kc 4h 6h ah 4s js as 3s", "4b 5b rb 4c 6c ac 4s fs as 3s"


def saved(path):
    (record,) = read_records(path)
    return record


def test_a_position_is_the_same_in_either_pack_and_json_keeps_its_cards():
    french = run(*ADVISE, "--hand", HAND, "--played", "jh qh kh", "--json")
    assert run(*ADVISE, "--pack", "italian", "--hand", MANO, "--played", "fc cc rc", "--json") == french
    assert run(*ADVISE, "--hand", HAND, "--played", "fante di coppe, cavallo coppe, Re di Coppe", "--json") == french
    assert {entry["card"] for entry in json.loads(french)["cards"]} == {"4H", "6H", "AH"}


def test_an_italian_table_is_shown_and_refused_in_its_own_words():
    def script():
        screen = yield
        assert "F fante, C cavallo, R re, A asso; B bastoni, D denari, C coppe, S spade" in screen
        assert "Left FC, Across CC, Right RC" in screen and "4B 5B RB  4C 6C AC  4S FS AS 3S" in screen
        best = screen.removesuffix(")> ")[-2:]
        assert "You must follow coppe: play 4C, 6C or AC" in (yield "asso di spade")
        assert "such as 7c or cb" in (yield "4h")
        assert "the fante, cavallo and re are f, c and r" in (yield "10 c")
        assert f"You {best}" in (yield "")
        assert "It was 2C, not FC" in (yield "fix fante di coppe 2c")

    run(*ADVISE, "--pack", "italian", "--hand", MANO, "--played", "fc cc rc", "--follow", script=script())
    with pytest.raises(MattazzaError, match="type 4 di bastoni in full, or start with --pack italian"):
        run(*ADVISE, "--hand", MANO)


def test_replay_and_advise_show_a_record_in_its_own_pack_unless_told():
    italian, french = GOLDEN / "italian.txt", GOLDEN / "typed.txt"
    assert run("replay", italian) == run("replay", french, "--pack", "italian") != run("replay", french)
    assert run("replay", italian, "--pack", "french") == run("replay", french)
    assert "FD AD 3D  4C 7C RC" in run(*ADVISE, italian, "--trick", 2)


def test_a_match_is_played_in_italian():
    def script():
        screen = yield
        assert "3 2 A R C F 7 6 5 4" in screen and "asso 3; each 3, 2, R, C and F 1" in screen
        card = Card(screen.rpartition("Your hand")[2].split()[0], "italian")
        yield card.name("italian")

    shown = run("play", "--against", "random", "--seed", 1, "--pack", "italian", script=script())
    assert "is not a card" not in shown and "--resume --pack italian" in shown


@pytest.mark.parametrize(("rules", "pack"), [("out_at=2", "french"), ("romagna,out_at=2", "italian")])
def test_a_followed_match_is_on_file_after_every_card(tmp_path, rules, pack):
    game = next(game for seed in range(99) if 0 in (game := played(rules=rules, seed=seed)).winners)
    record, path, spell = Record.from_game(game), tmp_path / "match.txt", PACKS[pack].spell

    def script():
        yield
        yield ""
        for number, view, card in record.moves():
            if not view.plays:
                yield spell(*record.rounds[number - 1].hands[0])
                if number == 1:
                    yield PLACES[view.seat]
            if len(view.plays) % 13 == 0:
                assert saved(path).view(0) == record.view(0, round=number, plays=len(view.plays))
            yield spell(card)
        yield "undo"
        assert not saved(path).is_over
        yield spell(card)

    assert f"saved in {path}" in run(*ADVISE, "--rules", rules, "--pack", pack, "--record", path, script=script())
    assert (saved(path).rounds, saved(path).players, saved(path).pack) == (record.rounds, PLACES, pack)
    assert [each.name for each in tmp_path.iterdir()] == ["match.txt"]


def test_a_card_that_is_fixed_after_the_last_trick_is_fixed_on_file(tmp_path):
    record = Record.from_game(
        next(g for seed in range(99) if len((g := played(rules="out_at=1", seed=seed)).rounds) == 1)
    )
    (round,), path = record.rounds, tmp_path / "match.txt"
    # Neighbours in one hand and without points can change places, and every trick goes as it did.
    low, high = next((c, Card(c + 1)) for hand in round.hands for c in hand if c.strength < 3 and c + 1 in hand)
    cards = [card for _, card in round.plays]
    position = ("--hand", " ".join(map(str, round.hands[0])), "--leader", PLACES[round.plays[0][0]], "--follow")
    script = typing(" ".join(map(str, cards)), f"fix {low} {high}")
    run(*ADVISE, "--rules", "out_at=1", *position, "--record", path, script=script)
    (fixed,) = saved(path).rounds
    assert [card for _, card in fixed.plays] == [{low: high, high: low}.get(card, card) for card in cards]


def test_a_match_can_be_saved_half_way_and_no_refusal_loses_it(tmp_path):
    taken, path = tmp_path / "mine.txt", tmp_path / "Martedì Sera.txt"
    taken.write_text("mine")

    def script():
        yield
        yield "0 1 2 3"
        assert "nothing to save yet" in (yield f"save {path}")
        yield HAND
        yield "left"
        yield "jh qh"
        assert "Name a file" in (yield "save")
        assert "already exists" in (yield f"save {taken}")
        assert "there is no folder" in (yield f"save {tmp_path}/no/such.txt")
        assert "Cannot" in (yield f"save {tmp_path}/{'x' * 300}")
        assert "Saved in" in (yield f'Save "{path}"')
        yield "kh"
        yield "fix jh 7h"

    run(*ADVISE, script=script())
    assert taken.read_text() == "mine"
    position = ("--hand", HAND, "--played", "7h qh kh", "--game-points", "0 1 2 3")
    assert run(*ADVISE, path, "--json") == run(*ADVISE, *position, "--json")


def test_a_file_that_exists_is_replaced_only_on_request_and_only_by_a_record(tmp_path):
    path = tmp_path / "match.txt"
    path.write_text("mine")
    with pytest.raises(MattazzaError, match="already exists"):
        run(*ADVISE, "--record", path)
    assert "is saved" not in run(*ADVISE, "--record", path, "--overwrite", script=typing(""))
    assert path.read_text() == "mine"
    run(*ADVISE, "--record", path, "--overwrite", "--hand", HAND, "--played", "jh qh kh")
    assert len(saved(path).view().trick) == 3


def test_a_review_names_cards_in_the_records_pack(tmp_path):
    text = (STORED / "record-1-italian.txt").read_text("utf-8")
    (path := tmp_path / "round.txt").write_text(text.partition("Round 2")[0], "utf-8")
    review = ("review", path, "--seat", 1, "--player", "montecarlo:32")
    assert "You played AC" in (shown := run(*review)) and not re.search(r"\b[2-7AJQK]H\b", shown)
    assert "You played AH" in run(*review, "--pack", "french")


def test_a_list_goes_on_past_a_bad_match_and_then_fails(tmp_path, capsys):
    typed = (GOLDEN / "typed.txt").read_text("utf-8")
    (path := tmp_path / "three.txt").write_text(typed + typed.replace("6♦", "7♦") + typed, "utf-8")
    assert run("replay", path, "--match", 3) == run("replay", GOLDEN / "typed.txt")
    with pytest.raises(MattazzaError, match="line 20: "):
        print_matches(path)
    assert [line[:8] for line in capsys.readouterr().out.splitlines()] == ["Match 1:", "Match 2:", "Match 3:"]
