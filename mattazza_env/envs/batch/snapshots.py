"""Reading tables back from bytes. Kernels trust a table, so each one is rebuilt by replaying its round."""

import numpy as np

from mattazza_env.engine.compiling.intrinsics import count
from mattazza_env.engine.compiling.jit import kernel
from mattazza_env.engine.layout import TABLE, Array
from mattazza_env.engine.match import match_is_over, open_round
from mattazza_env.engine.play import legal_now, pack, play_card
from mattazza_env.engine.tables import set_rules
from mattazza_env.errors import OptionError
from mattazza_env.rules import Rules


def read_snapshot(snapshot: Array, size: int, rules: Rules) -> Array:
    shape = (size, TABLE.itemsize)
    if not isinstance(snapshot, np.ndarray) or snapshot.dtype != np.uint8 or snapshot.shape != shape:
        raise OptionError(f"a snapshot of {size} tables is a uint8 array of shape {shape}")
    stored = np.frombuffer(bytearray(snapshot.tobytes()), TABLE)
    rebuilt = np.frombuffer(bytearray(snapshot.tobytes()), TABLE)
    set_rules(rebuilt["public"], rules)
    public = rebuilt["public"]
    in_range = (
        ((public["game_points"] >= 0) & (public["game_points"] <= rules.out_at)).all()
        and ((public["dealer"] >= 0) & (public["dealer"] < 4)).all()
        and ((public["cards"] >= 0) & (public["cards"] < 40)).all()
    )
    if not (in_range and _replay(stored, rebuilt) and stored.tobytes() == rebuilt.tobytes()):
        raise OptionError(f"the snapshot is damaged, or was not taken under the rules '{rules}'")
    return rebuilt


@kernel
def _replay(stored: Array, rebuilt: Array) -> bool:
    for row in range(len(stored)):
        public, table = stored[row].public, rebuilt[row]
        if match_is_over(table.public):
            return False
        open_round(table.public)
        dealt = 0
        for seat in range(4):
            table.hands[seat] |= public.played[seat]
            dealt |= table.hands[seat]
            if count(table.hands[seat]) != (table.public.seated >> seat & 1) * (40 // table.public.players):
                return False
        if dealt != pack(table.public) or public.plays >= count(dealt):
            return False
        for place in range(public.plays):
            if not legal_now(table) >> public.cards[place] & 1:
                return False
            play_card(table, public.cards[place])
    return True
