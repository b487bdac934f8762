import warnings

import numpy as np
import pytest

from mattazza_env import Rules, load_player
from mattazza_training import TrainConfig, train
from mattazza_training.learning.mixed_tables import MixedTables
from tiny_runs import TINY, assert_same_run

BOTH = TINY | {"also_rules": "romagna", "also_share": 0.25}


def test_the_last_share_of_the_tables_plays_under_the_other_rules():
    tables = MixedTables(TrainConfig(**BOTH), 0)
    batch = tables.buffers()
    tables.reset(batch)
    views = tables.views(np.arange(48))
    assert [view.rules for view in views] == [Rules()] * 36 + [Rules.parse("romagna")] * 12
    assert np.array_equal(views.observations(np.int8), batch.observation)


def test_such_a_run_resumes_exactly_and_its_policy_knows_both_rules(tmp_path):
    train(tmp_path / "unbroken", decisions=1000, **BOTH)
    train(tmp_path / "broken", decisions=400, **BOTH)
    train(tmp_path / "broken", resume=True, decisions=1000)
    assert_same_run(tmp_path / "unbroken", tmp_path / "broken")
    player = load_player(tmp_path / "broken")
    with warnings.catch_warnings(action="error"):
        player.notice_rules(Rules.parse("romagna"))
    with pytest.warns(UserWarning, match="trained under the rules 'default' and 'romagna'"):
        player.notice_rules(Rules(out_at=2))
