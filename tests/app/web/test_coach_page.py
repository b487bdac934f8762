"""Hints, reviews and record files on the page."""

import dataclasses
import functools
import itertools
import re

import pytest

from browsing import DESKTOP, HAND, SHEET_BUTTON, button, expect, hand, press_card, sit_down
from mattazza_env import Record, evaluate, review, write_records
from recording import played

pytestmark = pytest.mark.browser

NARROW = {"viewport": {"width": 320, "height": 568}, "has_touch": True, "is_mobile": True}
NAMES = ["Ada", "Bo", "Cy" * 12, "Di"]
REVIEW = re.compile(r"/review\?seat=")


def link(scope, name):
    return scope.get_by_role("link", name=name, exact=True)


def choose_file(page, path):
    page.locator("input[type=file]").set_input_files(path)


def open_match(page, path, number):
    page.goto("/")
    choose_file(page, path)
    page.get_by_label("Open number").fill(str(number))
    button(page, "Open").click()


@functools.cache
def reviewed():
    """Careless play, by a quick judge that never changes."""
    record = Record.from_game(played(rules="out_at=3", seed=1), NAMES)
    return record, review(record, 1, "montecarlo:128")


def open_review(page, result=None):
    record, usual = reviewed()
    page.route(REVIEW, lambda route: route.fulfill(json=(result or usual).to_dict()))
    id = page.request.post("/api/records", data=record.to_text()).json()["id"]
    page.goto(f"/#/review/{id}/1")
    page.locator(".found").wait_for()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_every_hint_says_why_and_following_them_all_gives_no_clear_mistake(page, data):
    table = sit_down(page, data, seed=3)
    for cards in range(len(hand(page)), 0, -1):
        expect(page.locator(HAND)).to_have_count(cards)
        hand(page)
        with page.expect_response("**/hint?*") as response:
            button(page, "Hint").click()
        hint = response.value.json()
        expect(page.locator(".advice .reason")).to_have_text(re.compile(r"^[^a-z{}][^{}]+\.$"))
        figures = [text for row in hint["explanation"]["rows"] for text in (*row["texts"], row["better"])]
        assert page.locator(".compared td").all_inner_texts() == figures
        marked = page.locator(f"{HAND}:has(.mark)").evaluate_all("slots => slots.map(slot => slot.dataset.card)")
        assert set(marked) == {each["card"] for each in hint["cards"] if each["good"]}
        assert "%" not in page.locator(".south .hand").inner_text() and not page.locator(".caveat").count()
        press_card(page.locator(".slot:has(.best)"))
    page.locator(SHEET_BUTTON).wait_for()
    page.goto(f"/#/review/{table.id}")
    expect(page.locator(".found")).to_have_text(re.compile(r"No clear mistake in \d decisions"))
    expect(page.locator(".review")).to_contain_text("The coach is master")


def test_a_real_warning_is_shown_once_in_a_match(page, data):
    sit_down(page, data, seed=3, rules="out_at=7")
    for warnings in (1, 0):
        hand(page)
        button(page, "Hint").click()
        expect(page.locator(".reason")).to_be_visible()
        assert page.locator(".caveat").count() == warnings
        page.reload()


# The parts that something covers, or that lie outside the screen or their box.
OBSCURED = """selector => [...document.querySelectorAll(selector)].filter(part => {
  const { x, y, width, height } = part.getBoundingClientRect();
  const advice = document.querySelector(".advice").getBoundingClientRect();
  if (part.matches(".advice")) return part.scrollHeight > part.clientHeight + 1 || part.scrollWidth > part.clientWidth;
  const isUnder = x + width > advice.left && x < advice.right && y + height > advice.top && y + 8 < advice.bottom;
  return isUnder || width < 30 || x < 0 || y < 0 || x + width > innerWidth + 8 || y + 50 > innerHeight;
}).map(part => part.className)"""


@pytest.mark.parametrize("screen", ["table", "replay"])
def test_an_explanation_leaves_the_trick_the_hand_and_the_scores_in_sight_at_every_size(page, data, screen):
    result = reviewed()[1]
    mistake = max((each for each in result.mistakes if each.view.trick), key=lambda each: len(each.explanation.rows))
    page.emulate_media(reduced_motion="reduce")
    open_review(page, dataclasses.replace(result, mistakes=(mistake,)))
    if screen == "replay":
        link(page, "See it on the table").click()
    else:
        hint = {"cards": [{"card": str(mistake.better), "good": True}], "explanation": mistake.explanation.to_dict()}
        page.route("**/hint?*", lambda route: route.fulfill(json=hint))
        button(page, "Try again from here").click()
        button(page, "Got it").click()
        hand(page)
        button(page, "Hint").click()
    page.locator(".advice .compared").wait_for()
    for width, height in ((320, 568), (360, 640), (390, 844), (844, 390), (820, 1180), (1024, 768), (1280, 720)):
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate(OBSCURED, f".advice, .plate, .trick img, {HAND}") == [], (width, height)


def test_back_from_a_mistake_returns_to_it(page):
    result = reviewed()[1]
    open_review(page, dataclasses.replace(result, mistakes=(result.mistakes * 9)[:9]))
    button(page, "Show all 9").click()
    for go_back in (page.go_back, link(page, "Review").click):
        link(page, "See it on the table").last.click()
        page.locator(".advice .reason").wait_for()
        go_back()
        expect(page.locator(".mistakes > li")).to_have_count(9)
        expect(page.locator(".mistakes > li").last).to_be_in_viewport()


@pytest.mark.parametrize("page", [DESKTOP, NARROW], indirect=True)
def test_a_mistake_shows_all_that_its_seat_knew_and_the_count_is_the_true_one(page):
    result = reviewed()[1]
    many = dataclasses.replace(result, mistakes=(result.mistakes * 40)[:41])
    open_review(page, many)
    expect(page.locator(".found")).to_contain_text("41 clear mistakes")
    button(page, "Show all 41").click()
    expect(page.locator(".mistakes > li:visible")).to_have_count(41)
    for item, mistake in zip(page.locator(".mistakes > li").all(), result.mistakes[:4], strict=False):
        view = mistake.view
        figures = [text for row in mistake.explanation.rows for text in (*row.texts, row.better)]
        assert item.locator(".compared td").all_inner_texts() == figures
        for row, seat in zip(item.locator(".sheet tbody tr").all(), (1, 2, 3, 0), strict=True):
            scores = [view.tricks_won[seat], view.penalty_points[seat]] if seat in view.seated else "\u2013\u2013"
            assert row.locator("th, td").all_inner_texts()[:3] == [NAMES[seat], *map(str, scores)]
            expect(row.get_by_role("img")).to_have_accessible_name(f"{view.game_points[seat]} of 3 game points")
        suits = zip(item.locator("dd").all_inner_texts(), "CDHS", strict=True)
        unseen = {rank + suit for ranks, suit in suits for rank in ranks.split() if rank != "none"}
        assert unseen == set(map(str, view.unseen_cards))
    assert fits(page)


@pytest.mark.parametrize("page", [DESKTOP, NARROW], indirect=True)
@pytest.mark.parametrize("first", [0, -6])
def test_the_markers_of_mistakes_in_a_row_do_not_cover_each_other(page, first):
    result = reviewed()[1]
    moments = list(range(len(result.chances)))[first:][:6]
    crowded = [dataclasses.replace(result.mistakes[0], moment=moment) for moment in moments]
    open_review(page, dataclasses.replace(result, mistakes=tuple(crowded)))
    boxes = [marker.bounding_box() for marker in page.locator(".plot .marker").all()]
    assert len(boxes) == 6 and fits(page) and boxes[0]["x"] >= 0
    assert all(one["x"] + one["width"] <= other["x"] for one, other in itertools.pairwise(boxes))
    for rank in range(6):
        button(page, f"Mistake {rank + 1}").click()
        expect(page.locator(".mistakes > li").nth(rank)).to_be_focused()


@pytest.mark.parametrize("is_lead", [True, False])
def test_see_it_on_the_table_opens_that_decision_with_both_cards_marked_and_it_can_be_tried_again(page, is_lead):
    result = reviewed()[1]
    mistake = next(each for each in result.mistakes if each.trick > 1 and is_lead != bool(each.view.trick))
    open_review(page, dataclasses.replace(result, mistakes=(mistake,)))
    link(page, "See it on the table").click()
    for _ in range(2):
        for mark, card in (("played", mistake.played), ("better", mistake.better)):
            expect(page.locator(f"{HAND}:has(.mark.{mark}) img")).to_have_attribute("src", re.compile(f"/{card}.svg"))
        expect(page.locator(".south h2")).to_have_text("Bo")
        expect(page.locator(".progress")).to_contain_text(f"Round {mistake.round} Trick {mistake.trick} of")
        expect(page.locator(".status")).to_contain_text(f"Round {mistake.round}, trick {mistake.trick}: Bo to")
        expect(page.locator(".trick img")).to_have_count(len(mistake.view.trick))
        expect(page.locator(".advice .reason")).to_be_visible()
        page.reload()
    button(page, "Next card").click()
    expect(page.locator(".mark")).to_have_count(0)
    button(page, "Previous card").click()
    button(page, "Try again from here").click()
    button(page, "Got it").click()
    assert hand(page) == list(map(str, mistake.view.hand))


@pytest.mark.parametrize("page", [DESKTOP | {"locale": "it-IT"}], indirect=True)
def test_an_explanation_calls_cards_and_players_what_the_screen_does(page):
    result = reviewed()[1]
    explanation = dataclasses.replace(result.mistakes[0].explanation, sentence="{QD} keeps {3} from taking {JC}.")
    mistake = dataclasses.replace(result.mistakes[0], explanation=explanation)
    open_review(page, dataclasses.replace(result, mistakes=(mistake,)))
    expect(page.locator(".reason")).to_have_text("Cavallo di denari keeps Di from taking fante di bastoni.")


def test_a_mistake_can_be_tried_again_from_the_review(page):
    open_review(page)
    expect(page.locator(".practice").first).to_have_text("Practice against heuristic.")
    button(page, "Try again from here").first.click()
    button(page, "Got it").click()
    expect(page.locator(".terms")).to_contain_text("Practice.")
    assert hand(page) == list(map(str, reviewed()[1].mistakes[0].view.hand))


def test_a_review_shows_its_progress_and_one_that_fails_can_be_tried_again(page):
    (record, result), asked = reviewed(), []
    page.route(REVIEW, lambda route: asked.append(route))
    page.route(re.compile("/review/progress"), lambda route: route.fulfill(json={"done": 0.25}))
    page.goto(f"/#/review/{page.request.post('/api/records', data=record.to_text()).json()['id']}/1")
    expect(page.get_by_role("progressbar")).to_have_attribute("value", "0.25")
    asked.pop().fulfill(status=500, json={"error": "it broke"})
    expect(page.locator(".review").get_by_role("alert")).to_have_text("The review failed. It broke.")
    button(page, "Try again").click()
    expect(page.get_by_role("progressbar")).to_have_attribute("value", "0.25")
    asked.pop().fulfill(json=result.to_dict())
    expect(page.locator(".found")).to_contain_text(f"{len(result.mistakes)} clear mistakes")
    assert "500" in page.errors.pop()


def test_the_seat_is_kept_on_the_way_to_and_from_the_review(page):
    open_review(page)
    link(page, "Di").click()
    expect(link(page, "Di")).to_have_attribute("aria-current", "page")
    link(page, "Step through").click()
    button(page, "Next card").click()
    page.wait_for_url(re.compile(r"/1/1/3$"))
    page.reload()
    expect(page.locator(".south h2")).to_have_text("Di")
    link(page, "Review").click()
    expect(link(page, "Di")).to_have_attribute("aria-current", "page")


def test_the_address_keeps_a_replays_place_but_never_undoes_a_link(page, tmp_path, stop_time):
    write_records(path := tmp_path / "two.txt", [reviewed()[0]] * 2)
    page.add_init_script("addEventListener('hashchange', (event) => window.isLate && event.stopImmediatePropagation())")
    open_match(page, path, 1)
    expect(page).to_have_url(re.compile(r"/1/0/\d$"))
    stop_time()
    button(page, "Next card").click()
    page.clock.run_for(1000)
    expect(page).to_have_url(re.compile(r"/1/1/\d$"))
    button(page, "Next card").click()
    page.evaluate("window.isLate = true")  # a browser changes the address first, and tells the page later
    link(page, "Review").click()
    page.clock.run_for(1000)
    assert "#/review/" in page.evaluate("location.hash")
    page.go_back()
    expect(page).to_have_url(re.compile(r"/1/2/\d$"))


def test_a_file_as_large_as_an_evaluation_writes_opens_and_its_review_is_of_the_measured_player(page, tmp_path):
    evaluate("heuristic", "random", matches=4, workers=1, record=(path := tmp_path / "eval.txt"))
    four = path.read_bytes() + b"\n"
    path.write_bytes(four * (copies := 3_000_000 // len(four)))
    page.route(REVIEW, lambda route: route.fulfill(json=reviewed()[1].to_dict()))
    open_match(page, path, 4 * copies - 1)
    expect(button(page, f"Match {4 * copies - 1} of {4 * copies}")).to_be_visible()
    expect(page.locator(".south h2")).to_have_text("heuristic")
    link(page, "Review").click()
    expect(link(page, "heuristic")).to_have_attribute("aria-current", "page")
    button(page, "Next match").click()
    expect(button(page, "Next match")).to_be_disabled()
    expect(link(page, "heuristic")).to_have_attribute("aria-current", "page")


@pytest.mark.parametrize("page", [DESKTOP, NARROW], indirect=True)
def test_a_bad_match_blocks_no_other_and_its_fault_stays_until_the_file_is_mended(page, tmp_path):
    texts = [Record.from_game(played(6, seed=seed), [f"m{seed + 1}", *NAMES[1:]]).to_text() for seed in range(12)]
    bad = [
        text.replace("Rules: default", "Rules: poker") if place in (0, 10) else text for place, text in enumerate(texts)
    ]
    (path := tmp_path / "club.txt").write_text("".join(bad))
    open_match(page, path, 3)
    expect(button(page, "Match 3 of 12")).to_be_visible()
    for control in page.locator(".bar .button, .bar select, .tools .button").all():
        expect(control).to_be_in_viewport(ratio=0.99)
    button(page, "Next match").click()
    expect(page.locator(".south h2")).to_have_text("m4")
    button(page, "Match 4 of 12").click()
    page.get_by_label("Open number").fill("11")
    button(page, "Open").click()
    for _ in range(2):
        expect(page.locator(".review .panel").first).to_contain_text(re.compile(r"Match 11 cannot be read.*poker"))
        page.reload()
    button(page, "Next match").click()
    expect(page.locator(".south h2")).to_have_text("m12")
    page.keyboard.press("b")
    expect(button(page, "Open the mended file")).to_be_visible()
    path.write_text("".join(texts))
    choose_file(page, path)
    expect(page.locator(".south h2")).to_have_text("m11")
    page.errors[:] = [error for error in page.errors if "400" not in error]


def test_a_missing_or_repeated_name_drops_no_other(page, tmp_path):
    write_records(path := tmp_path / "club.txt", Record.from_game(played(8), ["Ada", "", "Bo", "Bo"]))
    page.goto("/")
    choose_file(page, path)
    expect(page.locator(".south h2")).to_have_text("Ada")
    for place, label in (("west", "^West$"), ("north", "North.*Bo"), ("east", "East.*Bo")):
        expect(page.locator(f".{place} h2")).to_have_text(re.compile(label))


def test_a_records_fault_stays_on_the_start_page_and_names_the_player(page, tmp_path):
    record = Record.from_game(played(8), NAMES)
    (seat, card), (_, other) = record.open_round.plays[4], record.open_round.plays[0]
    head, _, tail = record.to_text().rpartition(str(card))
    (path := tmp_path / "<b>typo.txt").write_text(f"{head}{other}{tail}")
    page.clock.install()
    page.goto("/")
    choose_file(page, path)
    expect(fault := page.locator(".fault")).to_contain_text(
        re.compile(f"<b>typo.txt did not open. Line .*{NAMES[seat]}")
    )
    page.clock.fast_forward("10:00")
    expect(fault).to_be_visible()
    write_records(path, record)
    choose_file(page, path)
    expect(page.locator(".south h2")).to_have_text("Ada")
    assert "400" in page.errors.pop()
