"""The page, from start to end."""

import re

import pytest

from browsing import CORNER, HAND, LEGAL, PHONE, SHEET_BUTTON, button, expect, hand, play_round, press_card, sit_down
from mattazza_env import Record, read_records, write_records
from recording import played

pytestmark = pytest.mark.browser


def test_a_whole_match_with_a_hint_an_undo_a_reload_an_elimination_and_the_review(page):
    page.goto("/")
    page.get_by_role("radio", name="heuristic").check()
    page.get_by_label("Out at").select_option(index=0)
    button(page, "Play").click()
    expect(page.get_by_role("dialog")).to_contain_text("take at least one trick")
    button(page, "Got it").click()
    page.get_by_label("Pace").select_option("Instant")
    while len(before := hand(page)) and page.locator(LEGAL).count() < 2:
        press_card(page.locator(LEGAL).first)

    button(page, "Hint").click()
    press_card(page.locator(".slot:has(.best)"))
    assert len(hand(page)) == len(before) - 1
    button(page, "Last trick").click()
    expect(page.get_by_role("dialog").get_by_role("img")).to_have_count(4)
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"\w+ led\. \w+ took the trick\."))
    button(page, "Close").click()
    button(page, "Undo").click()
    expect(page.locator(HAND)).to_have_count(len(before))
    page.reload()
    assert hand(page) == before

    for _ in range(60):  # until the human is the first to go out, which takes another match now and then
        play_round(page)
        expect(page.locator(".verdict")).to_contain_text(re.compile("(no trick|most penalty points).* a game point"))
        if (offer := page.locator(SHEET_BUTTON).inner_text()) == "Watch the rest":
            break
        button(page, "Play again" if offer == "Review" else "Next round").click()
        expect(page.locator(SHEET_BUTTON)).to_have_count(0)
    expect(page.get_by_role("heading", name="You are out")).to_be_visible()
    button(page, "Skip to end").click()
    expect(page.get_by_role("heading", name="You lose")).to_be_visible()
    expect(page.locator(".south .tag.out")).to_be_visible()

    with page.expect_download() as download:
        page.get_by_role("link", name="Record").click()
    [record] = read_records(download.value.path())
    assert record.is_over and record.game_points[0] == 1 and record.seed is not None

    page.get_by_role("link", name="Review").click()
    expect(page.get_by_role("img", name=re.compile(r"chance of winning goes from \d+% to 0%"))).to_be_visible()
    round, trick = re.findall(r"\d+", page.locator(".mistakes h3").first.inner_text())
    page.get_by_role("link", name="See it on the table").first.click()
    expect(page.locator(".progress")).to_contain_text(f"Round {round}")
    expect(page.locator(HAND)).to_have_count(len(record.rounds[int(round) - 1].hands[0]) - int(trick) + 1)

    page.get_by_role("link", name="Mattazza").click()
    expect(page.locator(".finished")).to_contain_text("Lost")
    button(page, "Play").click()
    assert len(hand(page)) == 10


def test_a_round_can_be_played_by_keyboard_alone(page, data):
    sit_down(page, data, seed=1, rules="out_at=2")
    before, legal = hand(page), page.locator(LEGAL)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    expect(legal.nth(1)).to_be_focused()
    expect(legal.nth(1)).to_have_accessible_name(re.compile(r"^\w+ of (clubs|diamonds|hearts|spades)$"))
    chosen = legal.nth(1).get_attribute("data-card")
    page.keyboard.press("Enter")
    assert hand(page) == [card for card in before if card != chosen]
    page.keyboard.press("u")
    expect(page.locator(HAND)).to_have_count(len(before))
    hand(page)
    for cards in range(len(before), 0, -1):
        expect(page.locator(HAND)).to_have_count(cards)
        hand(page)
        page.keyboard.press("ArrowRight")
        page.keyboard.press("Enter")
    expect(button(page, "Next round")).to_be_focused()
    page.keyboard.press("Enter")
    assert len(hand(page)) == 10
    page.keyboard.press("s")
    expect(page.get_by_role("dialog").get_by_role("row")).to_have_count(4)


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_a_phone_shows_the_whole_table_and_plays_by_touch_with_animation(page, data):
    table = sit_down(page, data, seed=1, pace="Fast")
    before = hand(page)
    for part in page.locator(".plate, .south .slot, .button:not([hidden]), .order").all():
        expect(part).to_be_in_viewport(ratio=0.99)
    page.locator(f"{HAND}:not(.legal)").last.tap(position={"x": 12, "y": 30}, force=True)
    expect(page.get_by_role("status")).to_contain_text("You must follow")
    page.locator(LEGAL).last.tap(position=CORNER)
    page.locator(LEGAL).first.tap(position=CORNER)
    expect(page.locator(LEGAL).first).to_be_focused()
    assert hand(page) == before
    page.locator(LEGAL).first.tap(position=CORNER)
    expect(page.locator(HAND)).to_have_count(len(before) - 1)
    assert len(hand(page)) == len(before) - 1
    with table.held():
        assert [str(card) for card in table.position.view.hand] == hand(page)


def test_a_double_click_plays_one_card_and_a_stale_tab_catches_up(page, data):
    table = sit_down(page, data, seed=2)
    before, version = hand(page), table.version
    page.locator(LEGAL).first.dblclick(position=CORNER, delay=150)
    assert len(hand(page)) == len(before) - 1
    with table.held(version + 1):
        table.undo()
    press_card(page.locator(LEGAL).first)
    expect(page.get_by_role("alert")).to_contain_text("moved on")
    expect(page.locator(HAND)).to_have_count(len(before))
    assert "409" in page.errors.pop()


def test_an_uploaded_record_can_be_stepped_through_and_its_names_stay_text(page, tmp_path):
    name = "<img src=x onerror=f()>"
    records = [Record.from_game(played(rules="out_at=1", seed=seed), [name, "b", "c", "d"]) for seed in (1, 2)]
    write_records(tmp_path / "two.txt", records)
    page.goto("/")
    page.locator("input[type=file]").set_input_files(tmp_path / "two.txt")
    expect(page.get_by_label("The file has 2 matches")).to_be_focused()
    page.keyboard.type("2")
    page.keyboard.press("Enter")
    expect(page.locator(".south h2")).to_have_text(name)
    expect(page.locator(".hand.open .slot")).to_have_count(40)
    button(page, "Next card").click()
    page.keyboard.press("ArrowRight")
    laid = page.locator(".trick img")
    expect(laid).to_have_count(2)
    for image, (_, card) in zip(laid.all(), records[1].rounds[0].plays, strict=False):
        expect(image).to_have_attribute("src", f"/cards/{card}.svg?pack=french")
    page.keyboard.press("ArrowLeft")
    expect(laid).to_have_count(1)
    for _ in records[1].rounds:
        button(page, "Next round").click()
    expect(page.get_by_role("status")).to_contain_text(re.compile("wins? the match"))
    assert page.locator("img[src=x]").count() == 0


def test_four_bots_can_be_watched_paused_through_a_reload_and_skipped_and_the_match_resumed(page):
    page.goto("/")
    page.get_by_role("radio", name="random").check()
    page.get_by_label("Out at").select_option(index=1)
    button(page, "Watch four bots").click()
    page.get_by_label("Pace").select_option("Fast")
    expect(page.locator(".progress")).not_to_contain_text("Trick 1 of")
    button(page, "Pause").click()
    expect(page.get_by_role("status")).to_have_text("Paused.")
    page.reload()
    expect(button(page, "Go on")).to_be_visible()
    expect(page.locator(".hand.open")).to_have_count(4)
    page.get_by_role("link", name="Mattazza").click()
    page.get_by_role("listitem").filter(has_text="Watching random").first.get_by_role("link", name="Resume").click()
    button(page, "Skip to end").click()
    expect(page.get_by_role("heading", name="The match is over")).to_be_visible()
    button(page, "Watch again").click()
    expect(page.locator(".progress")).to_contain_text("Round 1")
    expect(page.locator(".notice .panel")).to_have_count(0)
