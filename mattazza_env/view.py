"""`View`, one seat's information state, and `Views`, a batch of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import DTypeLike

from mattazza_env import deals
from mattazza_env.cards import PACK, SUIT_NAMES, Card, CardLike, from_bitboard, parse_cards, spell, to_bitboard
from mattazza_env.engine import tables
from mattazza_env.engine.layout import VIEW, Array
from mattazza_env.errors import DealError, IllegalMoveError, OptionError
from mattazza_env.observation.cards import check_dtype
from mattazza_env.observation.encodings import check_encoding
from mattazza_env.rules import Rules, RulesLike
from mattazza_env.support.checks import check_seat, listing

Play = tuple[int, Card]
"""A seat and the card that it played."""
Memory: TypeAlias = dict[Any, Any]
"""Whatever a player keeps for one seat of one match."""

_OFFSETS = {name: field[1] for name, field in (VIEW.fields or {}).items()}
_OFFSETS |= {name: _OFFSETS["public"] + field[1] for name, field in (VIEW["public"].fields or {}).items()}


class View:
    """All that a seat may know, and nothing else: no hidden card, seed or generator state.

    It is an immutable copy; equal views are the same position. Get one from `Game.view` or `View.from_position`.
    Tuples of four are by seat.
    """

    def __init__(self, data: bytes, memory: Memory | None = None) -> None:
        # Plug-in bots read a view on every move, and slicing bytes is ten times faster than NumPy's records.
        self._data = data
        self._memory = memory

    @classmethod
    def from_position(
        cls,
        seat: int,
        hand: str | Iterable[CardLike],
        *,
        dealer: int,
        plays: str | Iterable[CardLike] = (),
        game_points: Iterable[int] = (0, 0, 0, 0),
        rules: RulesLike = None,
    ) -> "View":
        """The view of a seat that holds `hand` now, after the cards `plays` of this round were played in that order."""
        rules, seat = Rules.parse(rules), check_seat(seat)
        board = deals.check_game_points(game_points, rules)
        held, played = parse_cards(hand), parse_cards(plays)
        deals.check_distinct(held + played, len(deals.seated(board, rules)))

        table = tables.undealt_table(rules, board, deals.check_dealer(dealer, board, rules))
        array = tables.take_views(table, tables.ONLY_ROW, seat)
        array["hand"] = to_bitboard(held)
        for card in played:
            before = cls(array.tobytes())
            check_could_hold(before, before.turn, card)
            tables.show_in_view(array, 0, int(card))
        view = cls(array.tobytes())
        view._check_hands_are_possible()
        return view

    def _check_hands_are_possible(self) -> None:
        sizes, hand = self.hand_sizes, self.hand
        if len(hand) != sizes[self.seat]:
            raise DealError(f"seat {self.seat} must hold {sizes[self.seat]} cards at this point, not {len(hand)}")
        for card in hand:
            check_could_hold(self, self.seat, card)
        # Hall's condition: every group of suits must fit into the hands that may hold any of them.
        for group in range(1, 16):
            suits = {suit for suit in range(4) if group >> suit & 1}
            room = sum(sizes[seat] for seat in range(4) if seat != self.seat and suits - set(self.voids[seat]))
            if len(cards := [card for card in self.unseen_cards if card.suit in suits]) > room:
                raise DealError(f"the other seats cannot hold {spell(cards)}, given the suits that they did not follow")

    def _byte(self, field: str) -> int:
        return self._data[_OFFSETS[field]]

    def _bytes(self, field: str, length: int) -> bytes:
        return self._data[_OFFSETS[field] : _OFFSETS[field] + length]

    def _bitboard(self, field: str) -> int:
        return int.from_bytes(self._bytes(field, 8), "little")

    @property
    def _array(self) -> Array:
        return np.frombuffer(bytearray(self._data), VIEW)

    @property
    def seat(self) -> int:
        return self._byte("seat")

    @property
    def dealer(self) -> int:
        return self._byte("dealer")

    @property
    def turn(self) -> int:
        """The seat to play; once the round is over, the seat that took the last trick."""
        return self._byte("turn")

    @property
    def seated(self) -> tuple[int, ...]:
        """The seats that were dealt into this round."""
        return tuple(seat for seat in range(4) if self._byte("seated") >> seat & 1)

    @property
    def hand(self) -> tuple[Card, ...]:
        """Sorted by suit, then by strength."""
        return from_bitboard(self._bitboard("hand"))

    @cached_property
    def legal_cards(self) -> tuple[Card, ...]:
        """Empty unless it is this seat's turn."""
        return from_bitboard(tables.legal_in_view(self._array, 0))

    @cached_property
    def plays(self) -> tuple[Play, ...]:
        """This whole round, in order."""
        length = self._byte("plays")
        return tuple(
            zip(self._bytes("seats", length), map(PACK.__getitem__, self._bytes("cards", length)), strict=True)
        )

    @property
    def trick(self) -> tuple[Play, ...]:
        """The open trick, in order."""
        return self.plays[self._byte("plays") - self._byte("trick_size") :]

    @property
    def tricks(self) -> tuple[tuple[Play, ...], ...]:
        """The finished tricks of this round."""
        size = self._byte("players")
        return tuple(self.plays[size * trick : size * (trick + 1)] for trick in range(self._byte("tricks_done")))

    @property
    def unseen_cards(self) -> tuple[Card, ...]:
        """The cards in the other hands, together."""
        seen = {*self.hand, *(card for _, card in self.plays)}
        return tuple(card for card in deals.pack(self._byte("players")) if card not in seen)

    @property
    def hand_sizes(self) -> tuple[int, ...]:
        dealt, seats = deals.hand_size(self._byte("players")), self._bytes("seats", self._byte("plays"))
        return tuple(dealt - seats.count(seat) if seat in self.seated else 0 for seat in range(4))

    @property
    def voids(self) -> tuple[tuple[int, ...], ...]:
        """The suits that each seat has failed to follow."""
        return tuple(tuple(suit for suit in range(4) if bits >> suit & 1) for bits in self._bytes("voids", 4))

    @property
    def penalty_points(self) -> tuple[int, ...]:
        return tuple(self._bytes("penalty_points", 4))

    @property
    def tricks_won(self) -> tuple[int, ...]:
        return tuple(self._bytes("tricks_won", 4))

    @property
    def game_points(self) -> tuple[int, ...]:
        return tuple(self._bytes("game_points", 4))

    @cached_property
    def rules(self) -> Rules:
        return tables.rules_of(self._array[0]["public"])

    @property
    def memory(self) -> Memory:
        """A dict for the player's own use: the same one whenever this seat is asked for a card in this match.

        It is empty at the seat's first move, and again if moves were taken back or the match was resumed. A view
        that is not for a real move, as in a hint, a rollout or `Game.view`, has an empty one that is thrown away.
        It is not part of the position, so equality, hashes, copies and pickles leave it out.
        """
        return self._scratch if self._memory is None else self._memory

    @cached_property
    def _scratch(self) -> Memory:
        return {}

    def with_memory(self, memory: Memory) -> "View":
        """An equal view with this `memory`. In a loop of your own, keep a dict for each seat of each match."""
        if not isinstance(memory, dict):
            raise OptionError(f"a memory must be a dict, not a {type(memory).__name__}")
        return View(self._data, memory)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self._data == other._data

    def __hash__(self) -> int:
        return hash(self._data)

    def __reduce__(self) -> tuple[Any, ...]:
        return View, (self._data,)

    def __repr__(self) -> str:
        """The call that makes this view again, for any position of a match that is still on."""
        rules = "" if self.rules == Rules() else f", rules='{self.rules}'"
        return (
            f"View.from_position({self.seat}, '{spell(self.hand)}', dealer={self.dealer}, "
            f"plays='{spell(card for _, card in self.plays)}', game_points={self.game_points}{rules})"
        )


def view_at(table: Array, seat: int = tables.TURN) -> View:
    """A seat's view of an array of one table."""
    return View(tables.take_views(table, tables.ONLY_ROW, seat).tobytes())


def check_could_hold(view: View, seat: int, card: Card) -> None:
    if card.suit in view.voids[seat]:
        raise DealError(f"seat {seat} did not follow {SUIT_NAMES[card.suit]}, so it cannot have had {card}")


def check_view(view: object) -> None:
    if not isinstance(view, View):
        raise OptionError(f"expected a View, such as game.view(seat) gives, not a {type(view).__name__}")


def check_held(view: View, hands: deals.Hands) -> tuple[tuple[Card, ...], ...]:
    """Check that `hands` are what the seats could hold now, given the view, and return them sorted."""
    held = deals.parse_hands(hands)
    cards = [card for hand in held for card in hand]
    try:
        if gone := sorted({card for _, card in view.plays}.intersection(cards)):
            raise DealError(f"give the cards that each seat holds now, without {spell(gone)}, played already")
        if held[view.seat] != view.hand:
            raise DealError(
                f"seat {view.seat} holds {spell(view.hand) or 'no cards'}, not {spell(held[view.seat]) or 'none'}"
            )
        for seat, size in enumerate(view.hand_sizes):
            if len(held[seat]) != size:
                raise DealError(f"seat {seat} holds {size} card{'s' * (size != 1)}, not {len(held[seat])}")
        deals.check_distinct(cards, len(view.seated))
    except DealError as error:
        raise DealError(f"these hands do not fit the view: {error}") from None
    return held


def refusal(view: View, card: Card) -> IllegalMoveError:
    """The error for a card that is not among `view.legal_cards`, where it is that seat's turn."""
    if not view.legal_cards:
        return IllegalMoveError(f"{card} cannot be played: play is over")
    choices = listing(view.legal_cards, "or")
    if card not in view.hand:
        return IllegalMoveError(f"seat {view.seat} does not hold {card}: play {choices}")
    suit = SUIT_NAMES[view.trick[0][1].suit]
    return IllegalMoveError(f"seat {view.seat} must follow {suit}: play {choices}, not {card}")


class Views:
    """Many views, each of its own table. Index or iterate for `View` objects, or take arrays with a row for each."""

    def __init__(self, array: Array, recall: Callable[[], Iterable[Memory | None]] | None = None) -> None:
        if not isinstance(array, np.ndarray):
            raise OptionError("make a batch of views with Views.of(views), not with the constructor")
        self._array = array
        # Memories are looked up lazily, because few players use them.
        self._recall = recall
        self._memories: tuple[Memory, ...] | None = None

    @classmethod
    def of(cls, views: Iterable[View]) -> "Views":
        """These views as a batch. Each keeps its memory."""
        parts = [(view._data, view._memory) for view in views]  # noqa: SLF001
        array = np.frombuffer(bytearray().join(data for data, _ in parts), VIEW)
        return cls(array, lambda: (memory for _, memory in parts))

    @property
    def memories(self) -> tuple[Memory, ...]:
        """Each view's `memory`."""
        if self._memories is None:
            found = [None] * len(self) if self._recall is None else self._recall()
            self._memories = tuple([{} if memory is None else memory for memory in found])
        return self._memories

    def __len__(self) -> int:
        return len(self._array)

    @overload
    def __getitem__(self, rows: SupportsIndex) -> View: ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(self, rows: slice | list[int] | Array) -> "Views": ...
    def __getitem__(self, rows: Any) -> "View | Views":
        """A number gives one view. A slice, a list of numbers or a boolean mask gives a batch."""
        chosen = self._array[rows]
        if not chosen.ndim:
            return View(chosen.tobytes(), self.memories[rows])
        places = np.arange(len(self))[rows]
        return Views(chosen.copy(), lambda: (self.memories[place] for place in places))

    def __iter__(self) -> Iterator[View]:
        data, size = self._array.tobytes(), VIEW.itemsize
        return map(View, (data[start : start + size] for start in range(0, len(data), size)), self.memories)

    def observations(self, dtype: DTypeLike = np.float32, *, encoding: str = "cards") -> Array:
        """[views, OBSERVATION_SIZE], or the size of another encoding."""
        chosen = check_encoding(encoding)
        out = np.empty((len(self), chosen.size), check_dtype(dtype))
        chosen.write_observations(self._array, out)
        return out

    def action_masks(self, *, encoding: str = "cards") -> Array:
        """int8[views, 40]: 1 for each legal card. With "slots", int8[views, 13]: 1 for each slot that holds one."""
        chosen = check_encoding(encoding)
        out = np.empty((len(self), chosen.actions), np.int8)
        chosen.write_masks(self._array, out)
        return out

    def __reduce__(self) -> tuple[Any, ...]:
        return Views, (self._array,)

    def __repr__(self) -> str:
        return f"<Views of {len(self)} tables>"


def joined(batches: Sequence[Views]) -> Views:
    """One batch of all these, with their memories."""
    array = np.concatenate([engine_array(views) for views in batches], dtype=VIEW)
    return Views(array, lambda: (memory for views in batches for memory in views.memories))


def engine_array(views: View | Views) -> Array:
    """Views as kernels take them: a batch's own array, or a new array of one."""
    return views._array  # noqa: SLF001 - kept off the public classes, so that the layout can change


def encode_observation(view: View, dtype: DTypeLike = np.float32, *, encoding: str = "cards") -> Array:
    """The observation that an environment gives for this view."""
    observation: Array = Views.of([view]).observations(dtype, encoding=encoding)[0]
    return observation
