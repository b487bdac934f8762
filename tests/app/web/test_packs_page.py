import re

import pytest

from browsing import DESKTOP, HAND, LEGAL, PHONE, button, expect, hand, press_card, sit_down
from mattazza_env import Card, Record, write_records
from recording import played

pytestmark = pytest.mark.browser

FRENCH_WORDS = re.compile(r"clubs|diamonds|hearts|spades|[♣♦♥♠]|\b(jack|queen|king|ace|K|Q|J|32AKQJ7654)\b")


def chooser(page):
    return page.get_by_role("combobox", name="Cards")


def packs_shown(page):
    """Once every picture has loaded."""
    page.wait_for_function("() => [...document.images].every(image => image.complete && image.naturalWidth)")
    return set(page.locator("img.card").evaluate_all("images => images.map(image => image.src.split('=')[1])"))


def french_words(page):
    """In the text, and in what a screen reader is told."""
    return FRENCH_WORDS.findall(page.locator("body").aria_snapshot() + page.locator("body").inner_text())


def test_the_pack_is_chosen_on_the_start_screen_and_remembered(page):
    page.goto("/")
    expect(chooser(page)).to_have_value("French suits")
    assert packs_shown(page) == {"french"}
    chooser(page).select_option("Italian suits")
    assert packs_shown(page) == {"italian"}
    page.reload()
    expect(chooser(page)).to_have_value("Italian suits")
    assert packs_shown(page) == {"italian"}
    picture = page.request.get(page.locator("img.card").first.get_attribute("src"))
    assert 'aria-label="3 di coppe"' in picture.text()


@pytest.mark.parametrize("page", [DESKTOP, PHONE], indirect=True, ids=["desktop", "phone"])
def test_the_pack_changes_in_the_middle_of_a_match_in_pictures_and_in_words(page, data):
    sit_down(page, data, seed=2)
    cards = hand(page)
    assert french_words(page)
    button(page, "Rules").click()
    chooser(page).select_option("Italian suits")
    expect(page.locator("dialog")).to_contain_text("without the 4 di bastoni")
    button(page, "Got it").click()
    expect(page.locator(HAND).first).to_have_accessible_name(re.compile(Card(cards[0]).name("italian")))
    assert (hand(page), packs_shown(page), french_words(page)) == (cards, {"italian"}, [])
    press_card(page.locator(LEGAL).first)
    expect(page.locator(HAND)).to_have_count(len(cards) - 1)
    button(page, "Scores").click()
    text = page.request.get(page.get_by_role("link", name="Download the record").get_attribute("href")).text()
    assert Record.from_text(text).pack == "italian"


@pytest.mark.parametrize("page", [DESKTOP | {"locale": "it-IT"}], indirect=True, ids=["it-IT"])
def test_an_italian_browser_starts_with_italian_cards_and_the_coach_names_them_so(page, data):
    sit_down(page, data, seed=2)
    hand(page)
    button(page, "Hint").click()
    expect(page.get_by_text(re.compile(r"Hint: the \w+ di (bastoni|denari|coppe|spade)")).first).to_be_attached()
    assert (packs_shown(page), french_words(page)) == ({"italian"}, [])


def test_changing_the_pack_in_the_rules_keeps_the_choices_and_the_key_stays_italian(page):
    page.goto("/")
    page.get_by_role("radio", name="novice").check()
    page.get_by_label("Out at").select_option(index=2)
    button(page, "How to play").click()
    for pack in ("Italian suits", "French suits", "Italian suits"):
        chooser(page.get_by_role("dialog")).select_option(pack)
        expect(page.locator(".key img[src$=italian]")).to_have_count(7)
    names = ["bastoni", "denari", "coppe", "spade", "re (R)", "cavallo (C)", "fante (F)"]
    expect(page.locator(".key b")).to_have_text(names)
    button(page, "Got it").click()
    expect(chooser(page)).to_have_value("Italian suits")
    expect(page.get_by_role("radio", name="novice")).to_be_checked()
    expect(page.get_by_label("Out at")).to_have_value("3 game points")


def test_an_italian_record_opens_in_its_pack_until_the_reader_chooses_another(page, tmp_path):
    write_records(path := tmp_path / "club.txt", Record.from_game(played(6), pack="italian"))
    for _ in range(2):
        page.goto("/")
        expect(chooser(page)).to_have_value("French suits")
        page.locator("input[type=file]").set_input_files(path)
        page.locator(HAND).first.wait_for()
        assert (packs_shown(page), french_words(page)) == ({"italian"}, [])
    button(page, "Rules").click()
    chooser(page).select_option("French suits")
    button(page, "Got it").click()
    expect(page.locator(f"{HAND} img").first).to_have_attribute("alt", re.compile(" of "))
    assert packs_shown(page) == {"french"}
