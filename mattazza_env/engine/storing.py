"""Tables as the few named facts that decide them, which do not depend on how a table lies in memory.

Kernels trust a table, so each one is rebuilt by replaying its round.
"""

from collections.abc import Mapping

import numpy as np

from mattazza_env.engine.intrinsics import count
from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import TABLE, Array
from mattazza_env.engine.match import match_is_over, open_round
from mattazza_env.engine.play import legal_now, pack, play_card
from mattazza_env.engine.tables import set_rules
from mattazza_env.rules import Rules


def facts_of(tables: Array) -> dict[str, Array]:
    """Signed integers, by table. `dealt` holds the round's hands as bitboards, and `cards` its first `plays` cards."""
    public = tables["public"]
    facts = {"dealt": tables["hands"] | public["played"], "key": tables["key"].astype(np.int64)}
    facts |= {name: tables[name].copy() for name in ("episode", "round")}
    return facts | {name: public[name].copy() for name in ("game_points", "dealer", "cards", "plays")}


def tables_from(facts: Mapping[str, Array], rules: Rules) -> Array | None:
    """The tables that have these facts; None if play under the rules cannot lead to them."""
    limits = {"game_points": rules.out_at, "dealer": 3, "cards": 39, "plays": 39}
    if any(((facts[name] < 0) | (facts[name] > most)).any() for name, most in limits.items()):
        return None
    tables = np.zeros(len(facts["dealt"]), TABLE)
    set_rules(tables["public"], rules)
    tables["hands"], tables["key"] = facts["dealt"], facts["key"].astype(np.uint64)
    tables["episode"], tables["round"] = facts["episode"], facts["round"]
    tables["public"]["game_points"], tables["public"]["dealer"] = facts["game_points"], facts["dealer"]
    return tables if _replay(tables, facts["cards"], facts["plays"]) else None


@kernel
def _replay(tables: Array, cards: Array, plays: Array) -> bool:
    for row in range(len(tables)):
        table = tables[row]
        if match_is_over(table.public):
            return False
        open_round(table.public)
        dealt = 0
        for seat in range(4):
            dealt |= table.hands[seat]
            if count(table.hands[seat]) != (table.public.seated >> seat & 1) * (40 // table.public.players):
                return False
        if dealt != pack(table.public) or plays[row] >= count(dealt):
            return False
        for place in range(plays[row]):
            if not legal_now(table) >> cards[row, place] & 1:
                return False
            play_card(table, cards[row, place])
    return True
