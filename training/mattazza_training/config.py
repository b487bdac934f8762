"""Everything that decides a run. Each field is also a flag of `mattazza train` and a key of its TOML file."""

import difflib
import math
import os
import reprlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import tomli_w

from mattazza_env.errors import OptionError
from mattazza_env.rules import Rules
from mattazza_env.support.checks import as_integer, check_choice, check_count
from mattazza_training.network_specs import NETWORKS, check_network
from mattazza_training.toml_files import reading_toml

DEFAULT_SECONDS = 120.0
BENCHMARKED = ("ppo", "mmd", "dmc", "dqn", "nfsp")
"""A benchmark's algorithms by default. They only step their tables, as a plug-in must, where `vine` copies them."""
ALGORITHMS = (*BENCHMARKED, "vine")
WITH_CRITIC = ("ppo", "mmd", "vine")
MOST_WIDTH, MOST_BLOCKS = 2048, 32
DEFAULT_WIDTH, DEFAULT_BLOCKS = 56, 2
DEFAULT_CRITIC_WIDTH, DEFAULT_CRITIC_BLOCKS = 40, 2

OWN_DEFAULTS: dict[tuple[str, str], dict[str, Any]] = {
    ("network", "mlp"): {"width": 192},
    ("algorithm", "dmc"): {"epsilon": 0.1},
    ("algorithm", "dqn"): {"epochs": 2},
    ("algorithm", "nfsp"): {"pool_share": 0.0},
    ("algorithm", "vine"): {
        "pool_share": 0.0, "entropy": 0.03, "learning_rate": 0.016, "steps": 8, "averaging": 0.2, "depth": 4,
    },
}  # fmt: skip
"""The defaults that a choice brings with it. The benchmarked algorithms' are from scripts/tune_algorithms.py."""

GPU_DEFAULTS: dict[str, Any] = {
    "tables": 16_384, "width": 128, "blocks": 3, "critic_width": 96, "critic_blocks": 3, "buffer_size": 1_000_000,
    "decay_decisions": 8_000_000, "pool_every": 4_000_000, "eval_every": 16_000_000, "log_every": 1_000_000,
    "save_every": 120.0, "threads": 4,
}  # fmt: skip
"""For a new run on CUDA, where few tables cost about as much as many. The schedules grow with the tables."""
GPU_MLP_WIDTH = 512
_NO_RECIPE = ("Run", "Reports", "Machine")


def _option(
    default: Any, kind: Any, group: str, help: str, low: float = 0, high: float | None = None, *, fixed: bool = True
) -> Any:
    """`kind` is a type, a tuple of choices or a check. A `fixed` option cannot change when a run is resumed."""
    limits = {"kind": kind, "low": low, "high": high}
    return field(default=default, metadata={"group": group, "help": help, "fixed": fixed, **limits})


# fmt: off
@dataclass(frozen=True, init=False)
class TrainConfig:
    """A run's options. Those not given take the chosen algorithm's and network's own defaults, or else the ones here.

    No schedule depends on the budget, so a longer run begins exactly as a shorter one.
    """

    algorithm: str = _option(
        "ppo", ALGORITHMS, "Run", "The learning algorithm; vine for a CPU run that is given only time.")
    seconds: float | None = _option(
        None, float, "Run", f"Budget in seconds of learning; {DEFAULT_SECONDS:g} if there is no other.", 0.001,
        fixed=False)
    decisions: int | None = _option(None, int, "Run", "Budget in moves with more than one legal card.", 1, fixed=False)
    seed: int = _option(0, int, "Run", "Decides the first weights, the deals and the exploration.", 0, 2**63 - 1)
    rules: str = _option("default", Rules, "Run", "A preset, options or both, as in romagna,out_at=3.")
    also_rules: str | None = _option(None, Rules, "Run", "Other rules, which some of the tables play under.")
    also_share: float = _option(0.2, float, "Run", "The share of those tables.", 0.01, 0.99)
    episode: str = _option(
        "match", ("match", "round"), "Run", "Whole matches, or single rounds from 0-0-0-0 with -1 for a game point.")
    against: str | tuple[str, ...] | None = _option(
        None, list, "Run", "Train against three of this player, not by self-play. Several share the tables evenly.")
    against_share: float = _option(
        1.0, float, "Run", "The share of tables that have those players. The rest are self-play.", 0.01, 1)
    starts: str | tuple[str, ...] | None = _option(
        None, list, "Run", "Begin each episode from these scoreboards, as in 4-4-0-0, or a record file's positions.")
    init: str | None = _option(None, os.PathLike, "Run", "Start from this checkpoint, and take its networks' shapes.")

    network: str = _option(
        "suits", check_network, "Network", "suits, which all suits share; a plain mlp; or your own, as file.py:Net.")
    width: int = _option(56, int, "Network", "The policy's width.", 1, MOST_WIDTH)
    blocks: int = _option(2, int, "Network", "The policy's residual blocks, or an MLP's layers.", 1, MOST_BLOCKS)
    critic_width: int = _option(40, int, "Network", "ppo, mmd, vine: the critic's width.", 1, MOST_WIDTH)
    critic_blocks: int = _option(2, int, "Network", "ppo, mmd, vine: the critic's residual blocks.", 1, MOST_BLOCKS)

    tables: int = _option(1008, int, "Learning", "Tables for each rank. One step of them is a minibatch.", 1, 1 << 20)
    steps: int = _option(16, int, "Learning", "Steps played in each update.", 1, 1024)
    epochs: int = _option(1, int, "Learning", "Minibatches learned from, for each step played.", 1, 100)
    learning_rate: float = _option(0.008, float, "Learning", "Muon's first rate; Adam's is half of it.", 0, 1)
    decay_decisions: int = _option(
        500_000, int, "Learning", "The rate falls as 1 / sqrt(1 + decisions / this).", 1)
    averaging: float = _option(
        0.1, float, "Learning", "Checkpoints average the weights over about this last share of the run.", 0, 1)
    pool_share: float = _option(
        0.125, float, "Learning", "The share of self-play tables where a past self has two seats.", 0, 1)
    pool_size: int = _option(8, int, "Learning", "How many past selves are kept.", 1, 256)
    pool_every: int = _option(250_000, int, "Learning", "Decisions between additions to the pool.", 1)

    gae_lambda: float = _option(
        0.85, float, "Algorithm", "ppo, mmd, vine: GAE's lambda, for each move of any seat.", 0, 1)
    entropy: float = _option(0.05, float, "Algorithm", "ppo, mmd, vine: the weight of the entropy bonus.", 0, 10)
    clip: float = _option(0.2, float, "Algorithm", "ppo: the limit on the change of a card's probability.", 0.001, 10)
    kl: float = _option(0.5, float, "Algorithm", "mmd: the weight of the KL divergence from the last policy.", 0, 100)
    depth: int = _option(8, int, "Algorithm", "vine: the decisions played out before the critic judges.", 0, 40)
    epsilon: float = _option(0.05, float, "Algorithm", "dmc, dqn, nfsp: the chance of exploring a random card.", 0, 1)
    buffer_size: int = _option(
        100_000, int, "Algorithm", "dqn, nfsp: the decisions that each buffer of each rank holds.", 1, 10**7)
    target_every: int = _option(8, int, "Algorithm", "dqn, nfsp: minibatches between copies to the target network.", 1)
    anticipation: float = _option(
        0.5, float, "Algorithm", "nfsp: the chance that a seat plays a round by its best response.", 0.001, 1)

    eval_against: str = _option("heuristic", os.PathLike, "Reports", "The opponent that picks the best checkpoint.")
    eval_matches: int = _option(2000, int, "Reports", "Matches in each evaluation.", 1, 10**7, fixed=False)
    eval_every: int = _option(1_000_000, int, "Reports", "Decisions between evaluations.", 1, fixed=False)
    log_every: int = _option(100_000, int, "Reports", "Decisions between rows of metrics.", 1, fixed=False)
    keep_every: int | None = _option(
        None, int, "Reports", "Decisions between snapshots, which are checkpoints that are kept.", 1, fixed=False)
    save_every: float = _option(30.0, float, "Reports", "Seconds of learning between saves.", fixed=False)

    device: str = _option(
        "auto", str, "Machine", "A torch device; auto is CUDA if each worker gets a GPU. CUDA has larger defaults.",
        fixed=False)
    precision: str = _option(
        "auto", ("auto", "float32", "bfloat16"), "Machine", "auto is bfloat16 on a GPU that has it.", fixed=False)
    workers: int | None = _option(
        None, int, "Machine", "Local ranks; by default one for each core up to four, or one on a GPU.", 1, 256,
        fixed=False)
    threads: int = _option(1, int, "Machine", "Threads for each rank.", 1, 1024, fixed=False)
    # fmt: on

    def __init__(self, /, **options: Any) -> None:
        values = _defaults(options)
        for name in options:
            if name not in values:
                close = difflib.get_close_matches(name, values, n=1)
                hint = f"did you mean {close[0]}?" if close else "see mattazza train --help"
                raise OptionError(f"unknown training option {name!r}: {hint}")
        values |= options
        for option in fields(self):
            value = values[option.name]
            if value is not None or option.default is not None:
                value = _checked(option.name, value, option.metadata)
            object.__setattr__(self, option.name, value)
        if self.seconds is not None and self.decisions is not None:
            raise OptionError("give a budget in seconds or in decisions, not both")
        if self.algorithm == "vine" and not self.entropy:
            raise OptionError("vine's logits are its values over the entropy, so entropy must be above 0")
        if self.against is None and self.against_share < 1:
            raise OptionError("against_share is the share of tables with the players of against: name one")
        if len(opponents_of(self)) > (tables := tables_against(self)):
            raise OptionError(f"{len(opponents_of(self))} opponents need as many tables, not {tables}")

    def changed(self, options: Mapping[str, Any]) -> "TrainConfig":
        """This config with some options replaced. A budget of either kind replaces the old one.

        An option that is at its default follows a new algorithm or network to theirs.
        """
        defaults = _defaults(asdict(self))
        known = {name: value for name, value in asdict(self).items() if value != defaults[name]}
        if options.get("seconds") is not None or options.get("decisions") is not None:
            known |= {"seconds": None, "decisions": None}
        return TrainConfig(**{**known, **options})

    def to_toml(self) -> str:
        return tomli_w.dumps({name: value for name, value in asdict(self).items() if value is not None})


def leaves_the_recipe_open(options: Mapping[str, Any]) -> bool:
    """Whether a run is by self-play, for a time, with no option that its author may have chosen for `ppo`."""
    recipe = [option.name for option in fields(TrainConfig) if option.metadata["group"] not in _NO_RECIPE]
    return all(options.get(name) is None for name in ("algorithm", "decisions", "against", "init", *recipe))


def opponents_of(config: TrainConfig) -> tuple[str, ...]:
    return (config.against,) if isinstance(config.against, str) else config.against or ()


def tables_against(config: TrainConfig) -> int:
    """How many of a rank's tables have other players."""
    return max(round(config.against_share * config.tables), 1) if config.against else 0


def opponents_reply(config: TrainConfig) -> bool:
    """Whether they play within the learner's step. A critic would otherwise spend most steps on their turns."""
    return config.algorithm in WITH_CRITIC and tables_against(config) == config.tables


def resumed_with(config: TrainConfig, options: Mapping[str, Any]) -> TrainConfig:
    """Like `changed`, but refuses to change what the run has been learning by. A user's network may have moved."""
    new = config.changed(options)
    for option in fields(config):
        before, after = getattr(config, option.name), getattr(new, option.name)
        moved = option.name == "network" and not {before, after} & set(NETWORKS)
        if option.metadata["fixed"] and before != after and not moved:
            raise OptionError(
                f"the run has {option.name} = {before!r}, which cannot become {after!r} on resuming: "
                "start a new run from its weights with --init instead"
            )
    return new


def _defaults(options: Mapping[str, Any]) -> dict[str, Any]:
    """Every option's default, beside the algorithm and the network in `options`."""
    defaults = {option.name: option.default for option in fields(TrainConfig)}
    for (name, choice), own in OWN_DEFAULTS.items():
        if isinstance(options.get(name), str) and options[name] == choice:
            defaults |= own
    return defaults


def _checked(name: str, value: Any, option: Mapping[str, Any]) -> Any:
    kind, low, high = option["kind"], option["low"], option["high"]
    if isinstance(kind, tuple):
        return check_choice(name, value, kind)
    if kind is check_network:
        return check_network(value)
    if name == "starts" and kind is list:
        value = [*map(_start_as_text, value)] if isinstance(value, list | tuple) else _start_as_text(value)
    if kind is list:  # of texts, and one alone stays plain text
        each = value if isinstance(value, list | tuple) and value else [value]
        texts = tuple(_checked(name, text, {**option, "kind": os.PathLike}) for text in each)
        return texts if len(texts) > 1 else texts[0]
    if kind is Rules:
        return str(Rules.parse(value))
    if kind is int:
        return check_count(name, value, low, high)
    if kind is float:
        is_number = math.isfinite(value) if isinstance(value, float) else as_integer(value) is not None
        if not (is_number and low <= value <= (1e18 if high is None else high)):
            wanted = f"of at least {low:g}" if high is None else f"from {low:g} to {high:g}"
            raise OptionError(f"{name} must be a number {wanted}, not {value!r}")
        return float(value)
    if not isinstance(value, str | kind) or not value:
        raise OptionError(f"{name} must be some text, not {value!r}")
    return os.fsdecode(value)


def _start_as_text(start: object) -> object:
    if isinstance(start, str | os.PathLike):
        return start
    if isinstance(start, list | tuple) and None not in (points := [as_integer(each) for each in start]):
        return "-".join(map(str, points))
    raise OptionError(
        f"starts must list scoreboards, such as (4, 4, 0, 0), or record files, not {reprlib.repr(start)}: "
        "a run keeps its options as text, so save any games with write_records"
    )


def read_config(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The options that a TOML file sets, checked. Keys may be spelled as the flags are, with hyphens."""
    with reading_toml(path, "config") as keys:
        options = {name.lower().replace("-", "_"): value for name, value in keys.items()}
        if len(options) < len(keys):
            raise OptionError("an option is set twice, in different spellings")
        TrainConfig(**options)
    return options
