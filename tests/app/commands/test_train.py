import sys

import pytest

from mattazza_app import cli
from tiny_runs import flags, saved_state


@pytest.fixture
def mattazza(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mattazza_training.run.metrics.draw_curve", lambda folder: None)
    monkeypatch.setattr("warnings.showwarning", None)  # `main` replaces it; this puts it back afterwards

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["mattazza", *arguments])
        with pytest.raises(SystemExit) as end:
            cli.main()
        return end.value.code, *capsys.readouterr()

    return run


def test_flags_override_the_config_file(mattazza, tmp_path):
    (tmp_path / "mine.toml").write_text("seconds = 500\nseed = 7\nentropy = 0.5\n")
    status, out, err = mattazza("train", "--config", "mine.toml", *flags(decisions="1e2", entropy=0.25))
    config = saved_state(tmp_path / "runs" / "run-1").config
    assert (status, config.seconds, config.decisions, config.seed, config.entropy) == (0, None, 100, 7, 0.25)
    assert "Trained ppo on" in out and "mattazza eval runs/run-1" in out
    assert "training ppo in runs/run-1" in err


def test_resuming_asks_before_it_runs_the_folders_code(mattazza, tmp_path, monkeypatch):
    (tmp_path / "bot.py").write_text("def low(view, rng):\n    return view.legal_cards[0]\n")
    mattazza("train", *flags(decisions=1, eval_against="bot.py:low"))
    status, _, err = mattazza("train", "--resume")
    assert (status, "add --eval-against bot.py:low" in err) == (1, True)
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    for answer, expected in [("", 1), ("y", 0)]:
        monkeypatch.setattr("builtins.input", lambda answer=answer: answer)
        status, _, err = mattazza("train", "--resume")
        assert (status, "executes the code of bot.py:low" in err) == (expected, True)


def test_results_end_a_run_with_its_win_rates(mattazza):
    status, out, _ = mattazza("train", "--results", "4", *flags(decisions=1))
    assert status == 0
    assert [line.split()[0] for line in out.splitlines() if "% to " in line] == ["random", "heuristic", "montecarlo"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--seconds", "soon"], "seconds must be a number of at least 0.001, not 'soon'"),
        (["--seconds", "5", "--decisions", "5"], "not both"),
        (["--algorithm", "sarsa"], "'vine', file.py:name or module:name, not 'sarsa'"),
        (["--depth", "6"], "cannot use depth, an option of vine: the algorithm is ppo"),
        (["--rules", "poker"], "unknown rules 'poker'"),
        (["--against", "heuristik"], "did you mean heuristic"),
        (["--config", "absent.toml"], "cannot read the config absent.toml"),
        (["--results", "1000000000"], "results must be a whole number from 1 to 100,000,000"),
        (["--resume"], "name the run's folder with --out"),
    ],
)
def test_bad_input_gets_one_message_and_makes_no_folder(mattazza, tmp_path, arguments, message):
    status, out, err = mattazza("train", *arguments)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err
    assert not list(tmp_path.iterdir())
