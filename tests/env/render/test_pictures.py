from xml.etree import ElementTree

import numpy as np
import pytest

from mattazza_env import Card, Record, render_rgb, render_svg
from mattazza_env.cards import FRENCH, ITALIAN, PACK
from mattazza_env.render import pack
from mattazza_env.render.picture import rasterise
from mattazza_env.render.scene import Scene
from mattazza_env.render.shapes import Drawing, Label, Shape, box, ellipse
from mattazza_env.render.svg import card_svg
from mattazza_env.render.table import font, lay_table, lying_card
from recording import golden, played, three_players


def labels(svg):
    return [text.text for text in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def places(view, hands=None):
    """Where each face-up card lies, and whether it is marked."""
    cards = {lying_card(card, marked, FRENCH): (card, marked) for card in PACK for marked in (False, True)}
    items = [item for item in lay_table(Scene.of(view, hands, None)) if getattr(item, "drawing", None) in cards]
    return {cards[item.drawing][0]: (item.x, item.y, cards[item.drawing][1]) for item in items}


def test_a_frame_is_the_callers_own_and_suits_video():
    view = played(6).view()
    frame = render_rgb(view)
    assert (frame.shape, frame.dtype, frame.flags.c_contiguous) == ((720, 960, 3), np.uint8, True)
    kept = frame.copy()
    frame[:] = 0
    np.testing.assert_array_equal(render_rgb(view), kept)


def test_a_frame_shows_green_felt_and_paper_where_the_trick_lies():
    game = played(1)
    x, y, _ = places(game.view())[game.view().trick[0][1]]
    before, after = (render_rgb(each.view(game.turn))[y - 30 : y + 30, x - 30 : x + 30] for each in (played(0), game))
    assert (before.argmax(axis=2) == 1).all()
    assert (after.min(axis=2) > 200).mean() > 0.2


def test_every_card_played_changes_the_frame():
    games = [three_players(cards) for cards in (0, 1, 2, 3, 4, 38, 39)]
    assert len({render_rgb(game.view(1)).tobytes() for game in games}) == len(games)


@pytest.mark.parametrize("seat", range(4))
def test_a_finished_trick_lies_by_seat_clockwise_with_its_taker_marked(seat):
    view = played(4).view(seat)
    lying = places(view)
    assert set(lying) == {*view.hand, *(card for _, card in view.plays)}
    near, left, far, right = (lying[dict(view.plays)[(seat + step) % 4]] for step in range(4))
    assert left[0] < near[0] == far[0] < right[0] and far[1] < left[1] == right[1] < near[1]
    assert [player for player, card in view.plays if lying[card][2]] == [view.turn]


def test_with_every_hand_face_up_the_table_does_not_turn():
    game = played(5)
    tables = [places(game.view(seat), game.hands) for seat in range(4) if seat != game.turn]
    assert tables[0] == tables[1] == tables[2] and len(tables[0]) == 36


def test_the_cards_are_all_different_and_have_smooth_edges():
    images = [rasterise(drawing).image for drawing in (*map(pack.face, PACK), pack.back())]
    assert len({image.tobytes() for image in images}) == 41
    assert len(np.unique(np.array(images[0])[..., 3])) > 8
    for card, image in zip(PACK, images, strict=False):
        red, green, _, _ = image.getpixel((image.width // 2 - 38, image.height // 2 - 32))
        assert (red > 2 * green) == (card.suit in (1, 2)) and green < 60


def test_the_italian_cards_are_all_different_stay_on_their_paper_and_show_their_suit_in_the_corner():
    images = [rasterise(pack.face(card, ITALIAN)).image for card in PACK]
    images = [np.array(image.crop(image.getchannel("A").point(lambda alpha: alpha > 99).getbbox())) for image in images]
    assert len({image.tobytes() for image in images}) == 40 and {image.shape for image in images} == {(140, 100, 4)}
    corners = [image[5:46, 5:17] for image in images]
    ranks, suits = ([corner[rows].tobytes() for corner in corners] for rows in (np.s_[:23], np.s_[24:]))
    assert len(set(ranks)) == 40 and [len(set(suits[10 * suit :][:10])) for suit in range(4)] == [1] * 4
    assert len(set(suits)) == 4


def test_every_picture_can_have_the_italian_pack():
    view = three_players(4).view()
    assert "3 2 A R C F 7 6 5 4" in labels(render_svg(view, pack="italian"))
    assert (render_rgb(view, pack="italian") != render_rgb(view)).any(axis=2).mean() > 0.05
    assert card_svg("CC", pack="italian") == card_svg(Card("QH"), pack="italian") != card_svg("QH")
    assert 'aria-label="cavallo di coppe"' in card_svg("Q♥", pack="italian")


def test_pixels_follow_the_transforms_of_svg():
    dot = Drawing(Shape(ellipse(20, 0, 5), "#ff0000"))
    image, left, top = rasterise(Drawing(dot.at(100, 0, 2, 90, mirrored=True)))
    assert (left + image.width / 2, top + image.height / 2) == pytest.approx((100, -40), abs=1)
    assert np.array(image)[..., 3].sum() / 255 == pytest.approx(np.pi * 10**2, rel=0.04)
    glass = rasterise(Drawing(Shape(box(0, 0, 9, 9), "#ffffff"), Shape(box(0, 0, 9, 9), "#000000", opacity=0.5))).image
    assert glass.getpixel((5, 5)) == (127, 127, 127, 255)


def test_the_picture_says_who_is_out_and_who_won():
    record = Record.from_text(golden("match"))
    texts = labels(render_svg(record.view(), names=["a", "b", "North", None]))
    assert (texts.count("OUT"), texts.count("WINS")) == (2, 2)
    assert {"Match over", "North and Seat 3 win", "removed", "19"} <= set(texts)
    assert {"Trick 1 of 10", "Seat 3 to lead", "DEALER"} <= set(labels(render_svg(record.view(round=1, plays=0))))


def test_names_stay_text_and_within_their_plates():
    view, names = played(3).view(), ["<b>&amp;\"'", "\0\ud800", "W" * 500, "王"]
    svg = render_svg(view, names=names)
    assert svg.isascii() and {names[0], r"\x00\ud800", "王"} <= set(labels(svg))
    (long,) = (item for item in lay_table(Scene.of(view, None, names)) if isinstance(item, Label) and "WW" in item.text)
    assert "…" in long.text and font(long.size, long.bold).getlength(long.text) < 200
    assert not np.array_equal(render_rgb(view, names=names), render_rgb(view, names=[" ", "\u0301", "", ""]))


def test_pictures_on_one_page_have_nothing_that_could_clash():
    for svg in (played(5)._repr_svg_(), card_svg("QH"), card_svg(None)):
        elements = list(ElementTree.fromstring(svg).iter())
        assert {element.tag.partition("}")[2] for element in elements} <= {"svg", "g", "path", "text"}
        assert not {"id", "class"} & {name for element in elements for name in element.attrib}


def test_a_single_card_is_labelled_for_screen_readers():
    titles = [ElementTree.fromstring(card_svg(card)).get("aria-label") for card in ("q♥", 0, None)]
    assert titles == ["queen of hearts", "4 of clubs", "face-down card"]


def test_labels_are_set_in_the_font_that_matplotlib_ships():
    assert font(14, True).getname() == ("DejaVu Sans", "Bold")
    assert font(14, False).getname() == ("DejaVu Sans", "Book")
