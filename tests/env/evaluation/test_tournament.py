import io
import json

import pytest

from mattazza_env import OptionError, Player, PlayerError, PlayerSpecError, evaluate, load_player
from mattazza_env.evaluation.tournament import tournament

QUICK = {"matches": 8, "rules": "out_at=1", "workers": 1}


class Random(Player):
    """Fails once `broken` is set."""

    name = "mine"

    def __init__(self):
        self.broken, self.asked = None, 0

    def choose_batch(self, views, seeds):
        self.asked += 1
        if self.broken:
            raise self.broken
        return load_player("random").choose_batch(views, seeds)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def results():
    return tournament({"a": "random", "b": "random", "twin": "heuristic"}, matches=200, rules="out_at=2", seed=3)


def test_heuristic_joins_and_anchors_ratings_that_match_the_players_strengths(results):
    ratings = {each.player: each for each in results.ratings}
    assert (set(results.players[:2]), tuple(ratings)) == ({"heuristic", "twin"}, results.players)
    assert (ratings["heuristic"].rating, ratings["heuristic"].interval) == (0, (0, 0))
    assert ratings["twin"].interval[0] < 0 < ratings["twin"].interval[1]
    assert ratings["a"].interval[0] < ratings["b"].rating < ratings["a"].interval[1] < -200
    assert [each.matches for each in results.ratings] == [600] * 4


def test_each_cell_is_what_evaluate_gives(results):
    assert (results.complete, len(results.cross_table), results.result("a", "a")) == (True, 12, None)
    alone = evaluate("random", "heuristic", matches=200, rules="out_at=2", seed=3)
    cell = json.dumps(results.result("b", "twin").to_dict())
    assert json.loads(cell.replace('"b"', '"random"').replace('"twin"', '"heuristic"')) == alone.to_dict()


def test_the_heat_map_puts_each_rate_in_its_row_and_column(results):
    table = results.heat_map().axes[0]
    assert [label.get_text() for label in table.get_yticklabels()] == list(results.players)
    row, column = results.players.index("heuristic"), results.players.index("a")
    rate = results.result("heuristic", "a").win_rate
    assert table.collections[0].get_array()[row, column] == rate
    assert f"{rate:.1%}" in [text.get_text() for text in table.texts if text.get_position() == (column, row + 0.02)]


def test_a_folder_from_before_manifests_is_known_as_ours(folder):
    tournament(["random"], out=folder, **QUICK)
    (folder / ".mattazza-tournament.json").unlink()
    with pytest.raises(OptionError, match="ask to overwrite it"):
        tournament(["casual"], out=folder, **QUICK)
    tournament(["casual"], out=folder, overwrite=True, **QUICK)
    ratings = json.loads((folder / "tournament.json").read_text())["ratings"]
    assert {each["identity"]["spec"] for each in ratings} == {"casual", "heuristic"}


def test_names_stay_text_in_the_heat_map():
    figure = tournament({r"$\nope{$": "random", "a\nb\x1b": "random", "x" * 500: "random"}, **QUICK).heat_map()
    figure.savefig(io.BytesIO())  # as mathematics, the first name would not parse
    labels = {label.get_text() for label in figure.axes[0].get_xticklabels()}
    assert {r"$\nope{$", r"a\nb\x1b"} < labels
    assert max(map(len, labels)) < 30


def test_results_depend_on_the_seed_and_not_on_the_workers():
    players, options = ["random", "montecarlo:2"], {"matches": 8, "rules": "out_at=1"}
    first = tournament(players, seed=1, workers=1, **options)
    assert tournament(players, seed=1, workers=3, **options) == first
    assert tournament(players, seed=2, workers=1, **options).ratings != first.ratings


def test_a_limit_cuts_only_that_players_matches_and_progress_counts_them_all():
    reports = []
    options = QUICK | {"matches": 40, "limits": {"mine": 3}, "progress": lambda *report: reports.append(report)}
    results = tournament([Random, "random"], **options)
    assert [(cell.matches, "mine" in (cell.player, cell.against)) for cell in results.cross_table] == (
        [(40, False)] * 2 + [(4, True)] * 4
    )
    assert {each.player: each.matches <= 8 for each in results.ratings} == {
        "mine": True, "random": False, "heuristic": False,
    }  # fmt: skip
    total = reports[0][1]
    assert (reports[0], reports[-1], reports) == ((0, total), (total, total), sorted(set(reports)))


@pytest.mark.parametrize(("fault", "raised"), [(KeyError(3), PlayerError), (KeyboardInterrupt(), KeyboardInterrupt)])
def test_a_late_fault_leaves_what_was_finished_in_the_folder(folder, fault, raised):
    player = Random()

    def break_after_three_cells(so_far):
        player.broken = fault if len(so_far.cross_table) >= 3 else None

    with pytest.raises(raised):
        tournament(["random", "heuristic", player], out="out", on_result=break_after_three_cells, **QUICK)
    saved = json.loads((folder / "out/tournament.json").read_text())
    assert (saved["complete"], len(saved["ratings"]), len(saved["cross_table"])) == (False, 3, 3)
    assert (folder / "out/tournament.png").read_bytes().startswith(b"\x89PNG")


def test_saved_results_are_replaced_only_when_asked_and_only_by_results(folder):
    saved, player = folder / "tournament.json", Random()
    tournament(["random"], out=folder, **QUICK | {"seed": 7})
    precious = saved.read_text()
    with pytest.raises(OptionError, match=r"tournament\.json already exists"):
        tournament([player], out=folder, **QUICK)
    player.broken = KeyError(3)
    with pytest.raises(PlayerError):
        tournament([player], out=folder, overwrite=True, **QUICK)
    assert saved.read_text() == precious
    results = tournament(["random"], out=folder, overwrite=True, **QUICK)
    assert json.loads(saved.read_text()) == results.to_dict()


@pytest.mark.parametrize(
    ("others", "options", "message"),
    [
        (["heuristc"], {}, "did you mean heuristic"),
        (["random", "random"], {}, "two players are called random: name each once"),
        ([Random], {}, "two players are called mine: tell them apart with a mapping"),
        ([], {"matches": 0}, "matches must be a whole number"),
        ([], {"matches": 10**8}, "give fewer"),
        ([], {"limits": {"ismcts": 4}}, "a player with a limit must be 'mine' or 'heuristic', not 'ismcts'"),
        ([], {"limits": {"mine": 0}}, "the limit of mine must be a whole number"),
        ([], {"limits": 4}, "limits must map"),
        ([], {"seed": -1}, "seed must be"),
        ([], {"rules": "poker"}, "unknown rules"),
        ([], {"workers": 0}, "workers must be"),
        ([], {"on_result": []}, "on_result must be a function"),
        ([], {"out": 3}, "out must be the path"),
        ([], {"out": "file"}, "file is a file"),
        ([], {"out": "file/inside"}, "cannot write to file"),
    ],
)
def test_everything_is_checked_before_the_first_match(folder, others, options, message):
    (folder / "file").touch()
    player = Random()
    with pytest.raises((OptionError, PlayerSpecError), match=message):
        tournament([player, *others], **(QUICK | {"out": "out"} | options))
    assert (player.asked, [path.name for path in folder.iterdir()]) == (0, ["file"])


@pytest.mark.parametrize(
    ("players", "message"),
    [
        ("random", "players must be a list"),
        ([], "needs a player besides heuristic"),
        (["heuristic"], "needs a player besides heuristic"),
        ({"heuristic": "random", "other": "random"}, "belongs to the built-in bot"),
        ({3: "random"}, "name must be some text"),
    ],
)
def test_a_field_that_cannot_be_rated_is_refused(players, message):
    with pytest.raises(OptionError, match=message):
        tournament(players, **QUICK)
