"""Somebody at the browser table. The fixtures `page` and `data` are in tests/app/web/conftest.py."""

from mattazza_app.table.table import Table
from mattazza_env import load_player

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
PATIENCE = 60_000
CORNER = {"x": 14, "y": 30}
"""Of a card: the next card leaves it uncovered."""
LEGAL, HAND, SHEET_BUTTON = ".slot.legal", ".south .slot", ".notice .primary"


def expect(locator):
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE)
    return expect(locator)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def hand(page):
    """Once it is the human's turn."""
    page.locator(LEGAL).first.wait_for()
    return page.locator(HAND).evaluate_all("slots => slots.map(slot => slot.dataset.card)")


def press_card(card):
    """Move the mouse onto it from outside the hand, which selects it, and click."""
    card.page.mouse.move(0, 0)
    card.click(position=CORNER)


def play_round(page):
    while True:
        page.locator(f"{LEGAL}, {SHEET_BUTTON}").first.wait_for()
        if page.locator(SHEET_BUTTON).count():
            return
        press_card(page.locator(LEGAL).first)


def move(table):
    """The human's lowest card, or the bots' cards."""
    return table.play(table.position.view.legal_cards[0]) if table.is_your_turn else table.advance()


def open_table(page, table, pace="Instant"):
    """As a first visit, which opens the rules."""
    page.goto(f"/#/table/{table.id}")
    button(page, "Got it").click()
    page.get_by_label("Pace").select_option(pace)
    page.get_by_label("Pace").blur()
    return table


def sit_down(page, data, seed, rules="out_at=1", pace="Instant"):
    """At a table where the human has a choice of cards."""
    table = Table.start([None, *["heuristic"] * 3], load_player, rules=rules, seed=seed, folder=data / "matches")
    while len(table.position.view.legal_cards) < 2:
        move(table)
    return open_table(page, table, pace)
