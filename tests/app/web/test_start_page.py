"""The start screen's saved matches, and the opponents that they keep."""

import re
import shutil

import pytest

from browsing import LEGAL, button, expect, hand, move, open_table, press_card
from mattazza_app.table.table import Table
from mattazza_env import load_player
from places import STORED
from serving import server_saving_in

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    shutil.copytree(STORED / "run-1-ppo", home / "runs" / "mine")
    (home / "my_bots.py").write_text("def lowest(view, rng):\n    return view.legal_cards[0]\n")
    return home


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
def url(data, home):
    with server_saving_in(data, "runs/mine", "my_bots.py:lowest", "search:2:runs/mine", cwd=home) as server:
        yield server.url


@pytest.fixture
def start(data):
    """Saves a match as the terminal would, in a folder with no others."""
    shutil.rmtree(data / "matches", ignore_errors=True)

    def start(spec="random", until="is_your_turn", rules="out_at=1", seed=0):
        stand_in = load_player("random")
        table = Table.start(
            [None, *[str(spec)] * 3], lambda _: stand_in, rules=rules, seed=seed, folder=data / "matches"
        )
        while not getattr(table, until):
            move(table)
        return table

    return start


def test_play_again_after_the_terminals_match_has_the_same_opponent(page, start, home, data):
    table = open_table(page, start(home / "runs" / "mine", "is_over"))
    button(page, "Play again").click()
    assert len(hand(page)) == 10
    assert Table.reopen(page.url.rpartition("/")[2], load_player, folder=data / "matches").bots == table.bots


@pytest.mark.parametrize("spec", ["my_bots.py:lowest", "my_bots:lowest", "search:2:runs/mine"])
def test_a_match_against_a_file_or_a_search_goes_on_in_the_browser(page, start, home, monkeypatch, spec):
    monkeypatch.chdir(home)
    open_table(page, start(spec))
    press_card(page.locator(LEGAL).first)
    expect(page.locator(".progress")).to_contain_text("Trick 2")


def test_a_retrained_run_takes_the_seat_only_after_a_warning(page, start, home):
    run = home / "runs" / "mine"
    shutil.copy(STORED / "run-1-mmd" / "best.safetensors", run)
    table = start(run)
    shutil.copy(STORED / "run-1-ppo" / "best.safetensors", run)
    page.goto("/")
    expect(page.locator(".unfinished")).to_contain_text("mine has changed since this match was saved")
    open_table(page, table)
    expect(page.locator(".notice")).to_contain_text("its weights are not the same")
    expect(page.locator(LEGAL)).to_have_count(0)
    button(page, "Go on anyway").click()
    press_card(page.locator(LEGAL).first)
    expect(page.locator(".progress")).to_contain_text("Trick 2")
    page.reload()
    assert len(hand(page)) == 9


def test_another_run_with_the_same_folder_name_takes_no_seat(page, start, tmp_path):
    other = shutil.copytree(STORED / "run-1-mmd", tmp_path / "mine")
    start(other)
    page.goto("/")
    expect(page.locator(".unfinished")).to_contain_text(f"{other}`")
    expect(page.get_by_role("link", name="Resume")).to_have_count(0)
    open_table(page, start(other, "is_over"))
    button(page, "Play again").click()
    expect(page.get_by_role("alert")).to_contain_text(f"{other}`")


def test_an_old_unfinished_match_is_in_sight_at_every_size_and_a_damaged_one_is_named(page, start):
    _, damaged, finished = start(rules="romagna"), start(), start(until="is_over")
    damaged.path.write_text(damaged.path.read_text().replace("Dealer", "Dea"))
    for number in range(35):
        shutil.copy(finished.path, finished.path.with_stem(f"20250101-000000-{number:08}"))
    page.goto("/")
    for width, height in ((320, 568), (568, 320), (390, 844), (1280, 720)):
        page.set_viewport_size({"width": width, "height": height})
        expect(page.get_by_role("link", name="Resume")).to_be_in_viewport(ratio=1)
    expect(page.locator(".unfinished")).to_contain_text("Romagna rules, out at 5")
    expect(page.locator(".damaged")).to_contain_text(f"{damaged.path.name} is damaged: line")
    page.locator(".damaged").get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.locator(".damaged")).to_be_hidden()
    assert not damaged.path.exists()


def test_a_held_or_doubled_enter_deletes_nothing_and_a_delete_redraws_the_list(page, start):
    tables = [start() for _ in range(3)]
    page.goto("/")
    expect(page.locator(".unfinished .more")).to_have_text("Show more (1 older)")
    button(page, "Delete").first.focus()
    for _ in range(5):
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    expect(button(page, "Cancel")).to_be_focused()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"Against random: round 1, \w+ \d+"))
    page.keyboard.press("Enter")
    expect(button(page, "Delete").first).to_be_focused()
    assert all(table.path.exists() for table in tables)

    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".unfinished .more")).to_be_hidden()
    expect(page.get_by_role("link", name="Resume")).to_have_count(2)
    expect(page.locator(".unfinished h2")).to_be_focused()
    assert sum(table.path.exists() for table in tables) == 2


def test_romagna_is_one_choice_in_sight_and_the_table_shows_its_rules(page, start):
    page.goto("/")
    rules = page.get_by_role("combobox", name="Rules")
    page.get_by_role("radio", name="random").check()
    page.get_by_label("Out at").select_option(index=2)
    page.get_by_text("Mix opponents").click()
    page.get_by_label("Play runs").select_option("Anticlockwise")
    expect(rules).to_have_value("House rules")
    rules.select_option("Romagna")
    expect(page.get_by_label("Whoever is out")).to_have_value("Plays on")
    button(page, "Play").click()
    expect(page.locator(".terms")).to_have_text("Romagna rules, out at 3")


def test_a_match_that_you_are_out_of_is_lost_and_a_win_suggests_the_next_rung(page, start):
    page.goto("/")
    expect(page.locator(".rung:has(.tag)")).to_contain_text("random Start here")
    lost = next(table for seed in range(40) if (table := start("casual", "rounds", seed=seed)).can_skip)
    won = next(table for seed in range(40) if 0 in (table := start(until="is_over", seed=seed)).winners)
    for path in set(lost.path.parent.iterdir()) - {lost.path, won.path}:
        path.unlink()
    page.reload()
    expect(page.locator(".record tbody tr")).to_have_text(["random10", "casual01"])
    expect(page.locator(".rung:has(.tag)")).to_contain_text("casual Next for you")
    expect(page.locator(".unfinished")).to_be_hidden()
    page.get_by_label("Against").select_option("casual")
    expect(page.locator(".finished li")).to_have_text([re.compile("Against casualLost")])


def test_every_finished_match_can_be_found_and_back_returns_to_it(page, start):
    finished = start(until="is_over")
    for number in range(40):
        shutil.copy(finished.path, finished.path.with_stem(f"20250101-000000-{number:08}"))
    page.route(re.compile(r"/review\?"), lambda route: None)
    page.goto("/")
    for rows in (30, 41):
        page.locator(".finished .more").click()
        expect(page.locator(".finished li")).to_have_count(rows)
    last = page.get_by_role("link", name="Review").last
    for go_back in (page.go_back, page.get_by_role("link", name="Mattazza").click):
        last.click()
        expect(page.get_by_role("heading", name="Review")).to_be_visible()
        go_back()
        expect(page.locator(".finished li")).to_have_count(41)
        expect(last).to_be_in_viewport()
