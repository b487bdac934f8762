"""OpenSpiel's ISMCTS bot as a player."""

import importlib
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest

from mattazza_env import (
    Card,
    Game,
    MattazzaError,
    MissingExtraError,
    OptionError,
    PlayerSpecError,
    View,
    Views,
    load_player,
)
from refereeing import play_randomly

libraries = pytest.mark.libraries


@pytest.mark.parametrize(
    "use",
    [lambda: importlib.import_module("mattazza_env.openspiel"), lambda: load_player("ismcts")],
    ids=["game", "bot"],
)
def test_without_the_extra_the_error_gives_the_install_command(monkeypatch, use):
    for name in [name for name in sys.modules if name.startswith("mattazza_env.openspiel")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[openspiel\]"'):
        use()


@libraries
def test_a_card_depends_on_its_view_and_seed_alone():
    views = [play_randomly(Game(seed=seed), random.Random(0), 4 * seed).view() for seed in range(8)]
    player, seeds = load_player("ismcts:12"), np.arange(8, dtype=np.uint64)
    cards = player.choose_batch(Views.of(views), seeds).tolist()
    twin = pickle.loads(pickle.dumps(player))
    assert twin.choose_batch(Views.of(views[::-1]), seeds[::-1]).tolist() == cards[::-1]
    assert player.choose_batch(Views.of(views), seeds + 8).tolist() != cards


@libraries
def test_advice_ranks_the_chosen_card_first():
    player, view = load_player("ismcts:30"), Game(seed=1).view()
    advice = player.analyse(view, 5)
    assert sorted(advice) == list(view.legal_cards)
    assert sum(entry.preference for entry in advice.values()) == pytest.approx(1)
    assert next(iter(advice)) == player.choose(view, 5)


@libraries
@pytest.mark.parametrize("game_points", [(0, 0, 0, 0), (4, 4, 4, 0), (4, 4, 4, 4)])
def test_it_takes_its_last_chance_of_a_trick(game_points):
    plays = "QH 5H AH JH 6D KD JD 3D 7S JS 3S QS KH 7H 3H 4H 2S 5S QD KS AS 6S 5D AC 2D KC 4D AD 4S QC 7D 2H 7C 5C 6C"
    view = View.from_position(2, "4C JC", dealer=3, plays=plays, game_points=game_points)
    assert view.tricks_won[2] == 0
    assert {load_player("ismcts").choose(view, seed) for seed in range(3)} == {Card("JC")}


@libraries
def test_it_loses_fewer_rounds_than_random_players_do():
    player, rng, lost = load_player("ismcts:20"), random.Random(0), []
    for seed in range(60):
        game = Game(seed=seed)
        while not game.rounds:
            game.play(player.choose(game.view(), seed) if game.turn == 0 else rng.choice(game.legal_cards))
        lost += game.rounds[0].losers
    assert lost.count(0) < len(lost) / 8  # a fair share is a quarter


@libraries
def test_other_rules_and_a_budget_of_nothing_are_refused():
    player, game = load_player("ismcts"), Game("romagna")
    with pytest.raises(OptionError, match="ismcts plays only the default rules, not 'romagna'"):
        player.notice_rules(game.rules)
    with pytest.raises(MattazzaError, match="only the default rules"):
        player.choose(game.view())
    with pytest.raises(MattazzaError, match="the number of simulations"):
        load_player("ismcts:1")


@pytest.mark.parametrize(
    ("spec", "error", "message"),
    [
        ("ismcts", MissingExtraError, "openspiel extra"),
        ("ismcts:12", MissingExtraError, "openspiel extra"),
        ("ismcts:many", PlayerSpecError, "takes a number of simulations"),
        ("search:ismcts", PlayerSpecError, "searches already"),
        ("ismct", PlayerSpecError, "did you mean ismcts"),
    ],
)
def test_the_spec_is_read_without_the_extra_and_wins_over_a_folder(monkeypatch, tmp_path, spec, error, message):
    for name in [name for name in sys.modules if name.startswith("mattazza_env.openspiel")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ismcts").mkdir()
    with pytest.raises(error, match=message):
        load_player(spec)


def test_looking_for_other_players_does_not_import_openspiel():
    code = "import sys; from mattazza_env.specs.loading import player_names; print(*player_names(), *sys.modules)"
    words = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "ismcts" in words
    assert not {"pyspiel", "mattazza_env.openspiel"} & set(words)
