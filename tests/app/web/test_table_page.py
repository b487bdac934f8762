"""The table shows one moment, and its controls hold still."""

import functools
import operator

import pytest

from browsing import (
    CORNER,
    HAND,
    LEGAL,
    PHONE,
    SHEET_BUTTON,
    button,
    expect,
    hand,
    move,
    open_table,
    press_card,
    sit_down,
)
from mattazza_app.table.table import Table
from mattazza_env import Game, load_player

pytestmark = pytest.mark.browser

PHONES = [(320, 568), (360, 640), (390, 844), (441, 900), (568, 320), (667, 375), (844, 390)]
SCREENS = [*PHONES, (820, 1180), (1161, 700), (1280, 800)]


@functools.cache
def before_the_last_card(rules, out, over=False):
    """A game in which seat 0 has one card of a round left. After it, the seats `out` are out."""
    bot = load_player("heuristic")
    for seed in range(10_000):
        game, before = Game(rules, seed), None
        while not game.is_over and len(game.standing) == 4 and (out or not game.rounds):
            before = game.copy() if game.turn == 0 else before
            game.play(bot.choose(game.view(), 0))
        if set(game.standing) == {0, 1, 2, 3} - set(out) and game.is_over == over:
            return before
    raise AssertionError("no seed gives such a game")


def seated_at(game, data):
    return Table.take_over(game, [None, *["heuristic"] * 3], load_player, folder=data / "matches")


def finish_round(page, data, rules, out=()):
    table = open_table(page, seated_at(before_the_last_card(rules, out), data))
    press_card(page.locator(LEGAL))
    page.locator(SHEET_BUTTON).wait_for()
    return table


def places(page):
    script = "tools => tools.map(tool => Object.values(tool.getBoundingClientRect().toJSON()))"
    return page.locator(".tools .button:visible").evaluate_all(script)


def centre(control):
    box = control.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def sheet_title(page):
    return page.locator(".notice h2")


def version_on_disk(table):
    with table.held():
        return table.version


def test_the_card_that_puts_you_out_gives_nothing_away_and_undo_is_still_where_it_was(page, data, stop_time):
    page.set_viewport_size({"width": 390, "height": 844})
    table = open_table(page, seated_at(before_the_last_card("out_at=1", (0,)), data))
    hand(page)
    undo, before = centre(button(page, "Undo")), places(page)
    stop_time()
    press_card(page.locator(LEGAL))
    expect(page.locator(".trick .south")).to_be_visible()
    with table.held():
        assert table.can_skip
    assert places(page) == before
    expect(button(page, "Skip to end")).to_be_disabled()
    expect(button(page, "Hint")).to_be_visible()
    page.keyboard.press("e")
    button(page, "Scores").click()
    expect(page.get_by_role("dialog")).to_contain_text("No round has ended yet.")
    page.keyboard.press("Escape")
    page.mouse.click(*undo)
    assert len(hand(page)) > 1
    with table.held():
        assert not table.rounds


def test_the_sheet_that_covers_your_hand_cannot_end_the_match(page, data):
    finish_round(page, data, "out_at=1", (0,))
    expect(page.locator(".notice .button")).to_have_text(["Watch the rest"])
    expect(button(page, "Skip to end")).to_be_enabled()


def test_the_card_that_ends_the_match_gives_nothing_away_and_an_undo_is_told_why_not(page, data, stop_time):
    open_table(page, seated_at(before_the_last_card("out_at=1", (0, 1), over=True), data))
    hand(page)
    stop_time()
    press_card(page.locator(LEGAL))
    expect(page.locator(".trick .south")).to_be_visible()
    expect(button(page, "Undo")).to_be_enabled()
    button(page, "Undo").click()
    expect(page.get_by_role("alert")).to_contain_text("ended the match")
    expect(sheet_title(page)).to_have_text("You lose")
    expect(button(page, "Undo")).to_be_disabled()


@pytest.mark.parametrize("size", [(320, 568), (568, 320), (1280, 800)], ids=str)
def test_no_tool_moves_or_is_covered_from_your_last_card_to_the_result(page, data, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    open_table(page, seated_at(before_the_last_card("out_at=1", (0,)), data), "Slow")
    hand(page)
    before = places(page)
    press_card(page.locator(LEGAL))
    for press, then in (("Watch the rest", "Pause"), ("Pause", "Go on"), ("Skip to end", "Play again")):
        button(page, press).wait_for()
        button(page, "Undo").click(trial=True)
        button(page, press).click()
        button(page, then).wait_for()
        assert places(page) == before


def test_enter_twice_on_undo_plays_no_card(page, data):
    table = sit_down(page, data, seed=2)
    before = hand(page)
    press_card(page.locator(LEGAL).first)
    expect(page.locator(HAND)).to_have_count(len(before) - 1)
    button(page, "Undo").focus()
    page.keyboard.press("Enter")
    expect(page.locator(HAND)).to_have_count(len(before))
    hand(page)
    version = version_on_disk(table)
    page.keyboard.press("Enter")
    expect(button(page, "Undo")).to_be_focused()
    assert (hand(page), version_on_disk(table)) == (before, version)


def test_a_hint_that_arrives_late_leaves_the_selection_alone(page, data):
    sit_down(page, data, seed=2)
    before, held = hand(page), []
    page.route("**/hint?*", lambda route: held.append(route))
    with page.expect_request("**/hint?*") as asked:
        page.keyboard.press("h")
    hint = page.request.get(asked.value.url).json()
    legal = page.locator(LEGAL).evaluate_all("slots => slots.map(slot => slot.dataset.card)")
    key, chosen = ("ArrowLeft", legal[-1]) if hint["cards"][0]["card"] == legal[0] else ("ArrowRight", legal[0])
    page.keyboard.press(key)
    held[0].fulfill(json=hint)
    page.locator(".mark.best").wait_for()
    page.keyboard.press("Enter")
    expect(page.locator(HAND)).to_have_count(len(before) - 1)
    assert chosen not in hand(page)


def assert_nothing_was_played(page, table, version):
    """A card that is played stops the hand being offered at once, so this needs no waiting."""
    assert page.locator(LEGAL).count() and version_on_disk(table) == version


@pytest.mark.parametrize("key", ["s", "?", "h"])
def test_enter_plays_nothing_after_a_dialog_or_a_hint(page, data, key):
    table = sit_down(page, data, seed=2)
    hand(page)
    if key == "h":
        page.keyboard.press(key)
        page.locator(".mark.best").wait_for()
    else:
        page.keyboard.press("ArrowRight")
        page.keyboard.press(key)
        page.keyboard.press("Enter")
        expect(page.locator("dialog")).to_have_count(0)
    for _ in range(3):
        page.keyboard.press("Enter")
    assert_nothing_was_played(page, table, table.version)


def test_enter_plays_nothing_after_a_card_or_a_sheet(page, data):
    table = finish_round(page, data, "out_at=2")
    page.keyboard.press("Enter")
    for _ in range(2):
        cards, version = len(hand(page)), version_on_disk(table)
        for _ in range(3):
            page.keyboard.press("Enter")
        assert_nothing_was_played(page, table, version)
        page.keyboard.press("ArrowRight")
        page.keyboard.press("Enter")
        expect(page.locator(HAND)).to_have_count(cards - 1)


@pytest.mark.parametrize("page", [PHONE], indirect=True)
@pytest.mark.parametrize("device", ["touchscreen.tap", "mouse.click"])
def test_a_second_press_where_next_round_was_only_selects_the_card_that_lies_there_now(page, data, device):
    press = operator.attrgetter(device)(page)
    table = finish_round(page, data, "out_at=2")
    x, y = centre(button(page, "Next round"))
    press(x, y)
    hand(page)
    version = version_on_disk(table)
    # Which card comes to lie under the finger depends on the deal, so put a legal one there.
    box = page.locator(LEGAL).first.bounding_box()
    shift = f"{x - box['x'] - CORNER['x']}px {y - box['y'] - CORNER['y']}px"
    page.locator(".south .hand").evaluate("(hand, shift) => hand.style.translate = shift", shift)
    press(x + 1, y)
    expect(page.locator(LEGAL).first).to_be_focused()
    assert_nothing_was_played(page, table, version)


def test_once_you_are_out_undo_asks_first_and_the_match_waits_for_the_answer(page, data, stop_time):
    table = finish_round(page, data, "out_at=1", (0,))
    stop_time()
    button(page, "Watch the rest").click()
    button(page, "Undo").click()
    expect(page.get_by_role("dialog")).to_contain_text("discards")
    page.clock.run_for(60_000)
    assert version_on_disk(table) == 1
    button(page, "Cancel").click()
    expect(page.locator("dialog")).to_have_count(0)
    assert table.rounds
    button(page, "Undo").click()
    page.get_by_role("dialog").get_by_role("button", name="Undo").click()
    hand(page)
    with table.held():
        assert not table.rounds


def test_pause_keeps_the_focus_and_holds_the_sheet_of_a_watcher(page, data, stop_time):
    table = Table.start(["heuristic"] * 4, load_player, seed=0, folder=data / "matches")
    while not table.rounds:
        table.advance()
    stop_time()
    page.goto(f"/#/table/{table.id}")
    button(page, "Pause").focus()
    page.keyboard.press("Enter")
    page.clock.run_for(60_000)
    expect(sheet_title(page)).to_have_text("Round 1 is over")
    expect(button(page, "Go on")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".progress")).to_contain_text("Round 2")
    expect(button(page, "Pause")).to_be_focused()


def test_a_rounds_sheet_outlasts_a_reload_until_you_go_on(page, data):
    table = finish_round(page, data, "out_at=2")
    verdict = page.locator(".verdict").inner_text()
    page.reload()
    expect(page.locator(".verdict")).to_have_text(verdict)
    expect(page.locator(".progress")).to_contain_text("Round 1")
    assert version_on_disk(table) == 1
    button(page, "Next round").click()
    before = hand(page)
    page.reload()
    assert hand(page) == before and len(before) == 10


def test_a_rounds_sheet_waits_for_a_player_who_is_out_and_plays_on(page, data, stop_time):
    game = before_the_last_card("romagna,out_at=2", (0,)).copy()
    table = seated_at(game, data)
    while len(table.rounds) < len(game.rounds) + 2:
        move(table)
    assert table.can_skip
    open_table(page, table)
    page.clock.run_for(60_000)
    expect(sheet_title(page)).to_have_text(f"Round {len(table.rounds)} is over")


def test_a_held_enter_plays_one_card_and_leaves_the_sheet(page, data):
    open_table(page, seated_at(before_the_last_card("out_at=2", ()), data))
    page.locator(LEGAL).focus()
    page.keyboard.down("Enter")
    expect(button(page, "Next round")).to_be_focused()
    for _ in range(5):
        page.keyboard.down("Enter")
    expect(button(page, "Next round")).to_be_focused()


def test_undo_says_that_it_reopens_a_round(page, data):
    finish_round(page, data, "out_at=2")
    button(page, "Undo").click()
    expect(page.get_by_role("status")).to_contain_text("Round 1 is open again.")
    expect(sheet_title(page)).to_have_count(0)


# The widest run of pixels across each card that a finger would hit, 20 px under the card's top.
STRIPS = """slots => slots.map(slot => {
  const box = slot.getBoundingClientRect();
  const across = Array.from({ length: box.width }, (_, x) => document.elementFromPoint(box.x + x, box.y + 20));
  return across.filter(hit => slot.contains(hit)).length;
})"""


@pytest.mark.parametrize("cards", [13, 11, 10])
def test_every_card_shows_24_pixels_and_the_table_fits_at_every_size(page, data, cards):
    table = seated_at(before_the_last_card("out_at=1", (1,)), data)
    while not (table.is_your_turn and len(table.position.view.hand) == cards):
        move(table)
    page.emulate_media(reduced_motion="reduce")
    open_table(page, table)
    if table.round_end:
        button(page, "Next round").click()
    assert len(hand(page)) == cards
    for width, height in SCREENS:
        page.set_viewport_size({"width": width, "height": height})
        page.mouse.move(0, 0)
        assert min(page.locator(HAND).evaluate_all(STRIPS)) >= 24, (width, height)
        assert page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]") == [width, height]
        assert min(min(box[2:4]) for box in places(page)) >= 44, (width, height)


def test_a_watcher_has_every_tool_in_sight_at_every_size(page, data, stop_time):
    table = Table.start(["heuristic"] * 4, load_player, seed=0, folder=data / "matches")
    stop_time()
    page.goto(f"/#/table/{table.id}")
    for width, height in SCREENS:
        page.set_viewport_size({"width": width, "height": height})
        for name in ("Pause", "Skip to end", "Scores", "Rules"):
            box = button(page, name).bounding_box()
            assert box["x"] + box["width"] <= width and box["y"] + box["height"] <= height, (name, width, height)


BROKEN_WORDS = """element => {
  const broken = [];
  for (const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT); texts.nextNode(); ) {
    for (const { 0: word, index } of texts.currentNode.data.matchAll(/\\w+/g)) {
      const range = new Range();
      range.setStart(texts.currentNode, index);
      range.setEnd(texts.currentNode, index + word.length);
      if (new Set([...range.getClientRects()].map(line => line.top)).size > 1) broken.push(word);
    }
  }
  return element.scrollWidth > element.clientWidth ? ["too wide"] : broken;
}"""


def test_scores_have_totals_and_no_word_breaks_at_320_pixels(page, data):
    page.set_viewport_size({"width": 320, "height": 568})
    table = Table.start(
        [None, "heuristic", "random", "montecarlo"], lambda _: load_player("random"), seed=1, folder=data / "matches"
    )
    while len(table.rounds) < 3:
        move(table)
    open_table(page, table)
    assert page.locator(".notice .panel").evaluate(BROKEN_WORDS) == []
    button(page, "Scores").click()
    assert page.get_by_role("dialog").evaluate(BROKEN_WORDS) == []
    assert page.locator("dialog bdi").evaluate_all("all => all.every(name => name.scrollWidth <= name.clientWidth)")
    totals = [str(sum(round.penalty_points[seat] for round in table.rounds)) for seat in range(4)]
    points = [f"{points} of 5" for points in table.rounds[-1].game_points]
    expect(page.locator("tfoot td")).to_have_text(totals + points)


def test_the_rules_open_at_their_top_on_a_short_screen_and_are_whole(page):
    page.set_viewport_size({"width": 568, "height": 320})
    page.goto("/")
    button(page, "How to play").click()
    expect(page.get_by_role("heading", name="How to play")).to_be_in_viewport(ratio=1)
    expect(button(page, "Got it")).not_to_be_in_viewport()  # above unread rules, it would look like their end
    for words in ("A trick is", "A round is", "no trumps", "In a tie", "13 cards each, without the 4 of clubs"):
        expect(page.get_by_role("dialog")).to_contain_text(words)


def test_a_slow_server_shows_a_sign_until_it_answers(page, data):
    sit_down(page, data, seed=2)
    held, before = [], hand(page)
    page.route("**/moves", lambda route: held.append(route))
    press_card(page.locator(LEGAL).first)
    expect(page.get_by_text("Waiting for the server")).to_be_visible()
    held[0].continue_()
    assert len(hand(page)) == len(before) - 1
    expect(page.get_by_text("Waiting for the server")).to_be_hidden()


def test_a_move_that_does_not_arrive_can_be_tried_again(page, data):
    sit_down(page, data, seed=2)
    before = hand(page)
    page.route("**/moves", lambda route: route.abort(), times=1)
    press_card(page.locator(LEGAL).first)
    expect(page.locator(".notice")).to_contain_text("The server does not answer.")
    assert "ERR_FAILED" in page.errors.pop()
    button(page, "Try again").click()
    assert hand(page) == before


@pytest.mark.parametrize("notice", ["a card", "a hint", "coming back"])
def test_a_deleted_match_says_so_and_asks_for_no_card(page, data, notice):
    table = sit_down(page, data, seed=2)
    hand(page)
    table.path.unlink()
    if notice == "coming back":
        page.evaluate("dispatchEvent(new Event('focus'))")
    else:
        press_card(page.locator(LEGAL).first) if notice == "a card" else button(page, "Hint").click()
    expect(sheet_title(page)).to_have_text("This match is gone")
    expect(page.get_by_role("status")).to_be_empty()
    expect(page.locator(LEGAL)).to_have_count(0)
    page.errors[:] = [error for error in page.errors if "404" not in error]
