"""A player whose cards depend on all that it was asked before, and which fails if its memory is ever not its own."""

from mattazza_env import Player


def check_follows(before, view):
    """`view` is the next question of the seat that saw `before`, in the same match."""
    assert view.seat == before.seat
    if (view.game_points, view.dealer) == (before.game_points, before.dealer):
        assert view.plays[: len(before.plays)] == before.plays
        assert len(view.plays) > len(before.plays)
        assert {*view.hand, *(card for seat, card in view.plays if seat == view.seat)} >= set(before.hand)
        assert not _choices_between(view, len(before.plays) + 1)
    else:
        assert all(now >= then for now, then in zip(view.game_points, before.game_points, strict=True))
        assert not _choices_between(view, 0)


def is_first_question(view):
    return not any(view.game_points) and not _choices_between(view, 0)


def _choices_between(view, start):
    """The places in this round, from `start` on, at which the view's seat had a choice of cards."""
    places = [place for place, (seat, _) in enumerate(view.plays) if seat == view.seat and place >= start]
    return [place for place in places if _had_a_choice(view, place)]


def _had_a_choice(view, place):
    hand = [*view.hand, *(card for seat, card in view.plays[place:] if seat == view.seat)]
    lead = place - place % len(view.seated)
    following = [card for card in hand if lead < place and card.suit == view.plays[lead][1].suit]
    return len(following or hand) > 1


def card_from(view, memory):
    if seen := memory.setdefault("seen", []):
        check_follows(seen[-1], view)
    seen.append(view)
    return view.legal_cards[sum(min(each.hand) for each in seen) % len(view.legal_cards)]


def forgiving(view, rng=None):
    """It may start afresh at any point."""
    return card_from(view, view.memory)


def strict(view, rng=None):
    """Its memory must be empty at its first question of a match, and only then."""
    assert bool(view.memory) != is_first_question(view)
    return card_from(view, view.memory)


class Strict(Player):
    thread_safe = True

    def choose_batch(self, views, seeds):
        assert len(set(map(id, views.memories))) == len(views)
        assert all(view.memory is memory for view, memory in zip(views, views.memories, strict=True))
        return [int(strict(view)) for view in views]
