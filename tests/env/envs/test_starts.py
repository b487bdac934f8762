"""BatchEnv's episodes from given scoreboards and positions."""

import collections
import pickle

import numpy as np
import pytest
from scipy.stats import chisquare

from mattazza_env import BatchEnv, DealError, Endgame, Game, OptionError, Record, RecordError, env, write_records
from mattazza_env.engine.layout import TABLE
from positions import random_match

RULES = "out_at=2"


def game_after(cards, rules=RULES, seed=0):
    return next(game for played, game in enumerate(random_match(rules, seed)) if played == cards)


def finished(rules=RULES, seed=0):
    *_, game = random_match(rules, seed)
    return game


def play(tables, batch, steps):
    batches = [batch]
    for _ in range(steps):
        batches.append(tables.step(batches[-1].action_mask.argmax(axis=1)))
    return batches


def content(batches, rows=slice(None)):
    return [field[rows].tobytes() for batch in batches for field in batch if field is not None]


def first_views(starts, size=200, **options):
    tables = BatchEnv(size, **{"rules": RULES, "seed": 0} | options, starts=starts)
    tables.reset()
    return list(tables.views())


def mixed():
    return [(1, 1, 0, 0), (0, 2, 1, 1), game_after(17), game_after(66, seed=1)]


def test_a_scoreboard_gets_the_deal_that_one_table_gets_from_it():
    one, tables = env(), BatchEnv(50, starts=[(4, 5, 0, 2)])
    for seed in (3, None, None):
        one.reset(seed, {"game_points": (4, 5, 0, 2)})
        tables.reset(seed)
        assert tables.views()[0] == one.view()
        assert len({view.hand for view in tables.views()}) == 50


def test_an_endgame_is_drawn_evenly_and_dealt_uniformly_among_the_deals_that_fit_its_voids():
    endgames = [Endgame.suite()[number] for number in (29, 21)]  # 20 and 72 deals, of the 1,680 without voids
    tables = BatchEnv(1500, starts=endgames, seed=0, skip_forced=True)
    shares = {
        (table["hands"].tobytes(), table["public"].tobytes()): 0.5 / len(deals)
        for deals in (endgame.tables() for endgame in endgames)
        for table in deals
    }
    dealt = collections.Counter()
    for _ in range(2):
        tables.reset()
        dealt.update(
            (table["hands"].tobytes(), table["public"].tobytes()) for table in tables.snapshot().view(TABLE)[:, 0]
        )
    assert dealt.keys() == shares.keys()
    assert chisquare([dealt[deal] for deal in shares], [3000 * share for share in shares.values()]).pvalue > 0.01
    with pytest.raises(OptionError, match=r"starts\[0\]: the match has the rules 'default'"):
        BatchEnv(1, rules=RULES, starts=endgames)


def test_starting_from_nothing_but_zeros_changes_nothing():
    plain, given = (BatchEnv(8, rules="out_at=1", seed=2, starts=starts) for starts in (None, "0-0-0-0"))
    assert content(play(plain, plain.reset(), 200)) == content(play(given, given.reset(), 200))


@pytest.mark.parametrize("starts", ["4-4-0-0, 3-3-3-3", ["4-4-0-0", [3] * 4], np.array([[4, 4, 0, 0], [3] * 4])])
def test_every_episode_draws_its_start_afresh_and_evenly(starts):
    tables = BatchEnv(400, episode="round", starts=starts, seed=0)
    batch = tables.reset()
    first = [view.game_points for view in tables.views()]
    assert play(tables, batch, 40)[-1].match_end.all()
    pairs = collections.Counter(zip(first, (view.game_points for view in tables.views()), strict=True))
    assert {board for pair in pairs for board in pair} == {(4, 4, 0, 0), (3, 3, 3, 3)}
    assert len(pairs) == 4
    assert min(pairs.values()) > 70


@pytest.mark.parametrize("rules", [RULES, "romagna", "out_at=1"])
@pytest.mark.parametrize("cards", [0, 17, 39, 58])
def test_a_game_or_its_record_goes_on_from_where_it_stands_with_the_same_hands(rules, cards):
    for describe in (lambda game: game, Record.from_game):
        game = game_after(cards, rules, seed=1)
        tables = BatchEnv(2, rules=rules, episode="round", starts=[describe(game)])
        start, rounds, _ = game.view(), len(game.rounds), tables.reset()
        while len(game.rounds) == rounds:
            assert list(tables.views()) == [game.view()] * 2
            batch = tables.step([game.legal_cards[0]] * 2)
            game.play(game.legal_cards[0])
        assert batch.rewards[0].tolist() == np.subtract(start.game_points, game.game_points).tolist()
        assert batch.match_end.all()
        assert list(tables.views()) == [start] * 2


def test_a_round_and_a_number_of_plays_pick_a_position_of_a_record():
    record = Record.from_game(finished())
    assert set(first_views([(record, 2, 13)])) == {record.view(round=2, plays=13)}


def test_a_record_that_stops_between_rounds_gets_fresh_deals_from_the_next_dealer():
    game = game_after(40)
    record = Record.from_text(Record.from_game(game).to_text().partition("Round 2")[0])
    views = first_views([record], 20)
    assert {(view.game_points, view.dealer, view.plays) for view in views} == {(game.game_points, game.dealer, ())}
    assert len(set(views)) == 20


def test_a_file_gives_every_decision_of_a_finished_match_and_the_end_of_an_unfinished_one(tmp_path):
    whole, begun = Record.from_game(finished()), game_after(8, seed=5)
    write_records(path := tmp_path / "matches.txt", [whole, Record.from_game(begun)])
    decisions = {view for _, view, _ in whole.moves() if len(view.legal_cards) > 1}
    for starts in (path, str(path), [path]):
        assert set(first_views(starts, 3000, skip_forced=True)) == decisions | {begun.view()}


@pytest.mark.parametrize("reward", ["outcome", "dense"])
@pytest.mark.parametrize("skip_forced", [False, True])
def test_an_episodes_rewards_sum_to_its_outcome(reward, skip_forced):
    tables = BatchEnv(32, rules=RULES, reward=reward, skip_forced=skip_forced, starts=mixed(), seed=0)
    totals, outcomes = np.zeros((32, 4)), []
    for batch in play(tables, tables.reset(), 500):
        totals += batch.rewards
        outcomes += totals[batch.match_end].tolist()
        totals[batch.match_end] = 0
        assert not skip_forced or batch.action_mask.sum(axis=1).min() > 1
    assert len(outcomes) > 100
    assert np.allclose(np.abs(outcomes), 1, atol=1e-5)
    assert (np.greater(outcomes, 0).sum(axis=1) <= 2).all()


def test_skip_forced_goes_on_from_a_forced_card_to_the_next_decision():
    game = next(game for game in random_match(RULES) if len(game.legal_cards) == 1)
    (view,) = first_views([game], 1, skip_forced=True)
    assert len(view.plays) > len(game.view().plays)
    while len(game.legal_cards) == 1:
        game.play(game.legal_cards[0])
    assert view == game.view()


def test_the_draws_depend_on_neither_the_number_of_tables_nor_the_threads():
    options = {"rules": RULES, "episode": "round", "dtype": np.int8, "seed": 9, "starts": mixed()}
    envs = [BatchEnv(size, threads=threads, **options) for size, threads in [(2100, 1), (2100, 2), (7, 1)]]
    large, threaded, small = (play(tables, tables.reset(), 85) for tables in envs)
    assert content(large) == content(threaded)
    assert content(large, slice(7)) == content(small)


def test_a_snapshot_and_a_pickle_go_on_through_the_same_starts():
    tables, other = (BatchEnv(16, rules=RULES, episode="round", starts=mixed(), seed=seed) for seed in (0, 1))
    batch = play(tables, tables.reset(), 5)[-1]
    futures = [play(other, other.restore(tables.snapshot()), 90), play(pickle.loads(pickle.dumps(tables)), batch, 90)]
    assert content(futures[0][1:]) == content(futures[1][1:]) == content(play(tables, batch, 90)[1:])


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (list, OptionError, "starts is empty"),
        (lambda: game_after(0), OptionError, r"a list, such as \[game\]"),
        (lambda: (1, 1, 0, 0), OptionError, r"starts\[0\]: a start is a scoreboard .*, not 1"),
        (lambda: [np.array(3)], OptionError, "a start is a scoreboard .*, not 3"),
        (lambda: [game_after(0).view()], OptionError, "a start is a scoreboard"),
        (lambda: [(0, 0, 0, 0), (3, 0, 0, 0)], DealError, r"starts\[1\]: game_points must be .* from 0 to 2"),
        (lambda: "2-2-0-0", DealError, "the match is over"),
        (lambda: "1-1-0-0,1-1-0", OptionError, "as in '4-4-0-0,3-3-3-3', not as '1-1-0'"),
        (lambda: "no such file.txt", RecordError, "starts: cannot read no such file.txt"),
        (lambda: [Game(seed=0)], OptionError, "the rules 'default', but the environment has 'out_at=2'"),
        (lambda: [Record.from_game(Game(seed=0))], OptionError, "the rules 'default'"),
        (lambda: [(Record.from_game(Game(seed=0)), 1, 0)], OptionError, "the rules 'default'"),
        (lambda: [finished()], DealError, "the match is over"),
        (lambda: [Record.from_game(finished())], DealError, r"is over: give \(record, round, plays\)"),
        (lambda: [(Record.from_game(finished()), 1, 40)], DealError, "the round is over after 40 plays"),
        (lambda: [(Record.from_game(finished()), 99, 0)], OptionError, "round must be"),
        (lambda: [(Record.from_game(finished()), 1)], OptionError, r"a \(record, round, plays\)"),
        (lambda: [Record.from_game(game_after(5), seat=2)], DealError, "needs every hand, .* only that of seat 2"),
        (lambda: [game_after(37)], DealError, "skip_forced leaves no decision"),
    ],
)
def test_a_start_that_cannot_be_played_is_refused_with_the_reason(make, error, message):
    with pytest.raises(error, match=message):
        BatchEnv(1, rules=RULES, skip_forced=True, starts=make())


def test_a_files_fault_is_named_with_its_match(tmp_path):
    write_records(path := tmp_path / "matches.txt", [Record.from_game(finished(rules)) for rules in (RULES, "default")])
    with pytest.raises(OptionError, match=r"matches\.txt, match 2: the match has the rules 'default'"):
        BatchEnv(1, rules=RULES, starts=path)
    path.write_text("")
    with pytest.raises(OptionError, match="holds no record"):
        BatchEnv(1, starts=path)
