import os
import subprocess
import sys

import numpy as np

from mattazza_env import Rules
from mattazza_env.engine.tables import new_tables, play_random_cards

PROGRAM = """
import sys
import numpy as np
from mattazza_env import Rules
from mattazza_env.engine.tables import new_tables, play_random_cards
tables = new_tables(Rules(), 5, np.arange(8))
for key in range(700):
    play_random_cards(tables, key)
sys.stdout.buffer.write(tables.tobytes())
"""


def test_a_cpu_without_special_instructions_plays_the_same_random_cards():
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    played = subprocess.run([sys.executable, "-c", PROGRAM], env=generic, capture_output=True, check=True).stdout
    tables = new_tables(Rules(), 5, np.arange(8))
    for key in range(700):
        play_random_cards(tables, key)
    assert played == tables.tobytes()
