"""What users wrote is shown short, and never steers their terminal."""

import io
import pickle
import subprocess
import sys

import pytest
from rich.table import Table

from mattazza_app.output.console import out
from mattazza_app.terminal.board import read_cards, read_choice
from mattazza_env import Card, Game, MattazzaError, OptionError, PlayerError, Rules, load_player
from mattazza_training.config_files import reading_toml

NASTY = "\x1b]0;title\x07\x9b2J\r\u202e"
LONG = ["x" * 100_000, "word " * 20_000, "line\n" * 20_000, list(range(20_000))]


@pytest.mark.parametrize("refuse", [Card, Rules.parse, load_player, lambda value: Game(seed=value)])
@pytest.mark.parametrize("value", [NASTY, *LONG], ids=["controls", "word", "words", "lines", "list"])
def test_an_error_is_short_and_printable_whatever_the_value(refuse, value):
    with pytest.raises(MattazzaError) as caught:
        refuse(value)
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert str(error).replace("\n", "").isprintable() and len(str(error)) < 1000


def test_a_cut_message_keeps_its_cause_and_the_call_to_copy():
    repeat = f"To repeat it, with this position and seed: player.choose('{'4C ' * 400}', 7)"
    first, last = str(PlayerError(f"bot answered '{'x y' * 999}', which is no card\n{repeat}")).split("\n")
    assert first.startswith("bot answered 'x y") and first.endswith("', which is no card") and len(first) < 150
    assert last == repeat


def test_the_console_spells_out_control_characters_in_text_and_in_tables(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.StringIO())
    table = Table("name")
    table.add_row(NASTY)
    out.print(NASTY, table)
    assert sys.stdout.getvalue().count("\\x1b]0") == 2 and sys.stdout.getvalue().replace("\n", "").isprintable()


@pytest.mark.parametrize("arguments", [[f"--{NASTY}"], ["players", NASTY + "y" * 9999], ["replay", NASTY]], ids=ascii)
def test_the_command_line_repeats_no_control_character(arguments):
    done = subprocess.run([sys.executable, "-m", "mattazza_app", *arguments], capture_output=True)
    said = done.stderr.decode()
    assert done.returncode and "title" in said and said.replace("\n", "").isprintable() and len(said) < 3000


@pytest.mark.parametrize("typed", ["4h; kh", "4h-kh", "h4 hk", "♥4 ♥k", "4 ♥ k ♥", "4❤\ufe0fk❤\ufe0f", "4h. kh."])
def test_a_prompt_reads_the_cards_that_a_record_does(typed):
    assert read_cards(typed) == (Card("4H"), Card("KH"))


def test_a_card_may_be_chosen_suit_first():
    view = Game(seed=0).view()
    card = view.legal_cards[-1]
    assert read_choice(f"{card.symbol[1]} {card.symbol[0]}".lower(), view) == card


def read_toml(tmp_path, text):
    (tmp_path / "typed.toml").write_bytes(text.encode())
    with reading_toml(tmp_path / "typed.toml", "config") as keys:
        return keys


@pytest.mark.parametrize("end", ["\r\n", "\r", "\v", "\x85", "\u2028"], ids=ascii)
def test_a_comment_in_a_config_ends_with_any_line_end(tmp_path, end):
    text = f"# it's mine{end}seed = 3{end}name = 'a#b'{end}"
    assert read_toml(tmp_path, text) == {"seed": 3, "name": "a#b"}


@pytest.mark.parametrize(
    ("line", "fix"), [("rules = “romagna”", "straight"), ("rate = 1e\u20133", "minus"), ("seed =\xa03", "space")]
)
def test_a_word_processors_character_in_a_config_is_named_with_its_line(tmp_path, line, fix):
    with pytest.raises(OptionError, match=f"typed.toml.*line 2.*{fix}"):
        read_toml(tmp_path, f"width = 8\n{line}\n")
