"""The options of a run. Each is also a flag of `mattazza train` and a key of its TOML file.

`TrainConfig` has the options that all algorithms share, and each algorithm's subclass adds its own. The subclasses are
here, not beside the algorithms, so that `--help` can list them without importing torch. A user's algorithm
nests its own subclass, `Config`.
"""

import copy
import difflib
import os
import reprlib
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import pydantic
from pydantic import BeforeValidator, Field, PlainValidator
from pydantic.fields import FieldInfo

from mattazza_env.errors import OptionError
from mattazza_env.rules import Rules
from mattazza_env.support.checks import as_integer, listing
from mattazza_training.option_types import FlagText, UnknownOptionError, allowed_values, check_new_option
from mattazza_training.user_specs import NETWORKS, check_network, check_spec, find_code

DEFAULT_SECONDS = 120.0
MOST_WIDTH, MOST_BLOCKS, MOST_WORKERS = 2048, 32, 256
DEFAULT_WIDTH, DEFAULT_BLOCKS = 56, 2
DEFAULT_CRITIC_WIDTH, DEFAULT_CRITIC_BLOCKS = 40, 2
MLP_WIDTH, GPU_MLP_WIDTH = 192, 512
GPU_DEFAULTS: dict[str, Any] = {
    "tables": 16_384, "width": 128, "blocks": 3, "critic_width": 96, "critic_blocks": 3, "buffer_size": 1_000_000,
    "decay_decisions": 8_000_000, "pool_every": 4_000_000, "eval_every": 16_000_000, "log_every": 1_000_000,
    "save_every": 120.0, "threads": 4,
}  # fmt: skip
"""For a new run on CUDA, where few tables cost about as much as many. The schedules grow with the tables."""

_BUDGETS = ("seconds", "decisions")
_MOST_ROLLOUT_ROWS = 1 << 24
ARGUMENTS_OF_TRAIN = ("out", "config", "resume", "overwrite", "progress", "confirm", "results", "help")


def check_algorithm(algorithm: object) -> str:
    if (
        isinstance(algorithm, type)
        and algorithm.__module__ == f"mattazza_training.algorithms.{algorithm.__name__.lower()}"
    ):
        return algorithm.__name__.lower()  # one of ours, given as a class
    return check_spec("algorithm", algorithm, ALGORITHMS)


def _rules_as_text(value: Any) -> str:
    return str(Rules.parse(value))


def _one_or_several(value: Any) -> Any:
    """A list as a tuple of texts. A single item stays plain text."""
    if not isinstance(value, list | tuple) or not value:
        return value
    items = tuple(os.fsdecode(item) if isinstance(item, os.PathLike) else item for item in value)
    return items if len(items) > 1 else items[0]


def _starts_as_text(starts: Any) -> Any:
    def as_text(start: object) -> object:
        if isinstance(start, str | os.PathLike):
            return start
        if isinstance(start, list | tuple) and None not in (points := [as_integer(each) for each in start]):
            return "-".join(map(str, points))
        raise OptionError(
            f"starts must list scoreboards, such as (4, 4, 0, 0), or record files, not {reprlib.repr(start)}: "
            "a run keeps its options as text, so save any games with write_records"
        )

    if starts is None:
        return None
    return _one_or_several([as_text(start) for start in (starts if isinstance(starts, list | tuple) else [starts])])


_RulesText = Annotated[str, BeforeValidator(_rules_as_text)]
_Texts = str | Annotated[tuple[str, ...], Field(min_length=2)] | None


class _Options(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        frozen=True, strict=True, extra="forbid", allow_inf_nan=False, str_min_length=1, defer_build=True
    )

    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _as_plain_value(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        """Accept paths, NumPy's integers, and 1e6, which is how people write a million."""
        if isinstance(value, FlagText):
            value = value.read_as(cls.model_fields[str(info.field_name)])
        if isinstance(value, os.PathLike):
            return os.fsdecode(value)
        if isinstance(value, float) and value.is_integer():
            return int(value)
        return value if (number := as_integer(value)) is None else number


class RunOptions(_Options):
    algorithm: Annotated[str, PlainValidator(check_algorithm)] = Field(
        "ppo", description="The learning algorithm: one of ours, or your own, as file.py:Mine."
    )
    seconds: float | None = Field(
        None, ge=0.001, description=f"Budget in seconds of learning; {DEFAULT_SECONDS:g} if no budget is given."
    )
    decisions: int | None = Field(None, ge=1, description="Budget in moves with more than one legal card.")
    seed: int = Field(0, ge=0, le=2**63 - 1, description="Seeds the initial weights, the deals and the exploration.")
    rules: _RulesText = Field("default", description="A preset, options or both, as in romagna,out_at=3.")
    also_rules: _RulesText | None = Field(None, description="A second set of rules, for some of the tables.")
    also_share: float = Field(0.2, ge=0.01, le=0.99, description="The share of tables that play under also_rules.")
    episode: Literal["match", "round"] = Field(
        "match", description="Whole matches, or single rounds with a reward of -1 for a game point."
    )
    against: Annotated[_Texts, BeforeValidator(_one_or_several)] = Field(
        None, description="Train against three of this player, not by self-play. Several share the tables evenly."
    )
    against_share: float = Field(
        1.0, ge=0.01, le=1, description="The share of tables with the players of against. The rest are self-play."
    )
    starts: Annotated[_Texts, BeforeValidator(_starts_as_text)] = Field(
        None, description="Begin each episode from these scoreboards, as in 4-4-0-0, or a record file's positions."
    )
    init: str | None = Field(None, description="Fine-tune this checkpoint. The networks take its shapes.")


class NetworkOptions(_Options):
    network: Annotated[str, PlainValidator(check_network)] = Field(
        "suits", description="suits, which shares weights among the suits; a plain mlp; or your own, as file.py:Net."
    )
    width: int = Field(DEFAULT_WIDTH, ge=1, le=MOST_WIDTH, description="The width of a built-in policy network.")
    blocks: int = Field(DEFAULT_BLOCKS, ge=1, le=MOST_BLOCKS, description="Its residual blocks, or an MLP's layers.")


class LearningOptions(_Options):
    tables: int = Field(
        1008, ge=1, le=1 << 20, description="Parallel environments on each rank. One step of them is a minibatch."
    )
    steps: int = Field(16, ge=1, le=1024, description="The rollout length: environment steps in each update.")
    epochs: int = Field(1, ge=1, le=100, description="Passes over each rollout (the replay ratio for DQN).")
    learning_rate: float = Field(0.008, ge=0, le=1, description="Muon's initial rate. Adam's is half of it.")
    decay_decisions: int = Field(500_000, ge=1, description="The rate decays as 1 / sqrt(1 + decisions / this).")
    averaging: float = Field(
        0.1, ge=0, le=1, description="Checkpoints are a Polyak average over about this last share of the run."
    )
    pool_share: float = Field(
        0.125, ge=0, le=1, description="The share of self-play tables where a league snapshot plays two seats."
    )
    pool_size: int = Field(8, ge=1, le=256, description="The number of league snapshots that are kept.")
    pool_every: int = Field(250_000, ge=1, description="Decisions between league snapshots.")


class ReportOptions(_Options):
    eval_against: str = Field("heuristic", description="The opponent in evaluations, which pick the best checkpoint.")
    eval_matches: int = Field(2000, ge=1, le=10**7, description="Matches in each evaluation.")
    eval_every: int = Field(1_000_000, ge=1, description="Decisions between evaluations.")
    log_every: int = Field(100_000, ge=1, description="Decisions between rows of metrics.")
    keep_every: int | None = Field(None, ge=1, description="Decisions between the checkpoints kept in snapshots/.")
    save_every: float = Field(30.0, ge=0, description="Seconds of learning between saves.")


class MachineOptions(_Options):
    device: str = Field("auto", description="A torch device. auto is CUDA if each worker can have a GPU.")
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        "auto", description="auto is bfloat16 on a GPU that supports it."
    )
    workers: int | None = Field(
        None, ge=1, le=MOST_WORKERS, description="Local ranks: one per core up to four, or one on a GPU or Windows."
    )
    threads: int = Field(1, ge=1, le=1024, description="Threads for each rank.")


def _is_reserved(name: str) -> bool:
    return name in ARGUMENTS_OF_TRAIN or (name.islower() and hasattr(TrainConfig, name))


RESUMABLE = {*_BUDGETS, *ReportOptions.model_fields, *MachineOptions.model_fields} - {"eval_against"}
"""The options that may change when a run is resumed."""


class TrainConfig(MachineOptions, ReportOptions, LearningOptions, NetworkOptions, RunOptions):
    """A run's options. `TrainConfig(algorithm=...)` returns that algorithm's subclass, with its options and defaults.

    An option that the run cannot use is refused. No schedule depends on the budget, so a longer run begins exactly as
    a shorter one does.
    """

    DEFAULTS: ClassVar[dict[str, Any]] = {}
    """The algorithm's own defaults for options that it inherits. scripts/tune_algorithms.py compares candidates."""
    FINE_TUNING: ClassVar[dict[str, Any]] = {"learning_rate": 0.002, "decay_decisions": 2_000_000, "averaging": 0.3}
    """The defaults with `init`. A fresh run's gradient noise would undo more than a short run can teach."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if taken := [name for name in cls.__annotations__ if _is_reserved(name)]:
            raise OptionError(f"an option cannot be called {taken[0]}, which the trainer uses for something else")

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        """An option that is declared again gets a new default, also for `init`, and keeps its checks."""
        inherited = next(base for base in cls.__mro__[1:] if issubclass(base, TrainConfig)).model_fields
        for name in cls.__annotations__.keys() & cls.model_fields.keys():
            if name in inherited:
                field = cls.model_fields[name] = copy.copy(cls.model_fields[name])
                field.metadata = [*inherited[name].metadata, *field.metadata]
                cls.DEFAULTS = {key: value for key, value in cls.DEFAULTS.items() if key != name}
                cls.FINE_TUNING = {key: value for key, value in cls.FINE_TUNING.items() if key != name}
            else:
                check_new_option(name, cls.model_fields[name])

    def __new__(cls, /, **options: Any) -> Any:
        return super().__new__(_config_class(options) if cls is TrainConfig else cls)

    def __reduce__(self) -> tuple[Any, ...]:
        """By its options, since another process can find a user's `Config` only through their algorithm."""
        return _config_with, (self.given(),)

    def __init__(self, /, **options: Any) -> None:
        unused = unused_options(options, type(self))
        usable = {name: value for name, value in options.items() if name not in unused}
        defaults = self.DEFAULTS | ({} if options.get("init") is None else self.FINE_TUNING)
        if options.get("network") == "mlp":
            defaults["width"] = MLP_WIDTH
        try:
            super().__init__(**defaults | usable)
        except pydantic.ValidationError as error:
            kind = UnknownOptionError if error.errors()[0]["type"] == "extra_forbidden" else OptionError
            raise kind(_explain(error, type(self).model_fields, options.get("algorithm", "ppo"))) from None
        if unused:
            raise OptionError(f"this run cannot use {'; or '.join(f'{name}, {why}' for name, why in unused.items())}")
        self.model_fields_set.intersection_update(options)

    @pydantic.model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.seconds is not None and self.decisions is not None:
            raise OptionError("give a budget in seconds or in decisions, not both")
        if len(self.opponents) > self.opponent_tables:
            raise OptionError(f"{len(self.opponents)} opponents need as many tables, not {self.opponent_tables}")
        if self.also_rules and not 0 < self.also_tables < self.tables:
            raise OptionError(
                f"also_share = {self.also_share} of {self.tables} tables leaves one set of rules no table"
            )
        if self.tables * self.steps > _MOST_ROLLOUT_ROWS:
            raise OptionError(
                f"tables x steps must be at most {_MOST_ROLLOUT_ROWS:,}, not {self.tables:,} x {self.steps:,}"
            )
        return self

    def check_all_take_effect(self) -> None:
        """Only for a new run, since stored runs have such options, and must go on."""
        is_default = self.pool_share == ALL_OPTIONS["pool_share"].default
        if self.pool_share and not is_default and self.opponent_tables < self.tables and not self.league_tables:
            raise OptionError(
                f"pool_share = {self.pool_share} of {self.tables - self.opponent_tables} self-play tables gives the "
                "league no table: raise it, or set it to 0"
            )
        if self.also_rules == self.rules and self.starts is None:
            raise OptionError(f"also_rules must differ from rules, but both are {self.rules!r}")

    @property
    def opponents(self) -> tuple[str, ...]:
        return (self.against,) if isinstance(self.against, str) else self.against or ()

    @property
    def opponent_tables(self) -> int:
        """How many of a rank's tables have the players of `against`."""
        return max(round(self.against_share * self.tables), 1) if self.against else 0

    @property
    def league_tables(self) -> int:
        """How many of a rank's self-play tables have a league snapshot."""
        return round(self.pool_share * (self.tables - self.opponent_tables))

    @property
    def also_tables(self) -> int:
        """How many of a rank's tables play under `also_rules`."""
        return round(self.also_share * self.tables) if self.also_rules else 0

    @pydantic.model_serializer
    def options(self) -> dict[str, Any]:
        """Every option that the run uses and that has a value. This is what a run stores."""
        return _usable({name: value for name, value in self if value is not None}, type(self))

    def given(self) -> dict[str, Any]:
        """The options that were given, as opposed to left at their defaults."""
        return {name: value for name, value in self if name in self.model_fields_set}

    def changed(self, options: Mapping[str, Any]) -> "TrainConfig":
        """This config with some options replaced. Those that were left at their defaults follow the new ones."""
        return TrainConfig(**overridden(self.given(), options))

    @staticmethod
    def from_stored(options: Mapping[str, Any]) -> "TrainConfig":
        """Earlier releases stored every algorithm's options with each run. Those that it never used are dropped.

        It runs no code, because a stored run may be anybody's. So the options of a user's algorithm are not checked.
        """
        return (built_in_class(options) or _UnloadedConfig)(**_usable(options))


class _UnloadedConfig(TrainConfig):
    """The options of a user's algorithm whose class has not been imported, and so may have any further ones."""

    model_config = pydantic.ConfigDict(extra="allow")


def _config_with(options: Mapping[str, Any]) -> TrainConfig:
    return TrainConfig(**options)


class ActorCriticConfig(TrainConfig):
    critic_width: int = Field(DEFAULT_CRITIC_WIDTH, ge=1, le=MOST_WIDTH, description="The critic's width.")
    critic_blocks: int = Field(DEFAULT_CRITIC_BLOCKS, ge=1, le=MOST_BLOCKS, description="The critic's residual blocks.")
    gae_lambda: float = Field(
        0.85,
        ge=0,
        le=1,
        description="GAE's lambda, per move of any seat. In vine it affects only the critic.",
    )
    entropy: float = Field(
        0.05,
        ge=0,
        le=10,
        description="The entropy bonus's coefficient, or vine's softmax temperature.",
    )

    FINE_TUNING = TrainConfig.FINE_TUNING | {"entropy": 0.015}


class PPOConfig(ActorCriticConfig):
    clip: float = Field(0.2, ge=0.001, le=10, description="The clipping range of the probability ratio.")


class MMDConfig(ActorCriticConfig):
    kl: float = Field(0.5, ge=0, le=100, description="The coefficient of the KL divergence from the previous policy.")


class VineConfig(ActorCriticConfig):
    depth: int = Field(4, ge=0, le=40, description="The decisions in a rollout before the critic values it.")

    DEFAULTS: ClassVar = {"pool_share": 0.0, "entropy": 0.03, "learning_rate": 0.016, "steps": 8, "averaging": 0.2}
    # With shallower rollouts, a strong policy learns its critic's errors.
    FINE_TUNING = ActorCriticConfig.FINE_TUNING | {"steps": 16, "depth": 8}

    @pydantic.model_validator(mode="after")
    def _check_entropy(self) -> Self:
        if not self.entropy:
            raise OptionError("vine's logits are card values divided by entropy, so entropy must be above 0")
        return self


class QLearningConfig(TrainConfig):
    epsilon: float = Field(0.05, ge=0, le=1, description="The probability of exploring with a random legal card.")


class DMCConfig(QLearningConfig):
    DEFAULTS: ClassVar = {"epsilon": 0.1}


class DQNConfig(QLearningConfig):
    buffer_size: int = Field(100_000, ge=1, le=10**7, description="The decisions in each buffer, on each rank.")
    target_every: int = Field(8, ge=1, description="Minibatches between updates of the target network.")

    DEFAULTS: ClassVar = {"epochs": 2}


class NFSPConfig(DQNConfig):
    anticipation: float = Field(
        0.5, ge=0.001, le=1, description="The probability that a seat plays a round by its best response."
    )

    DEFAULTS: ClassVar = {"pool_share": 0.0}


CONFIG_CLASSES: dict[str, type[TrainConfig]] = {
    "ppo": PPOConfig, "mmd": MMDConfig, "dmc": DMCConfig, "dqn": DQNConfig, "nfsp": NFSPConfig, "vine": VineConfig,
}  # fmt: skip
ALGORITHMS = tuple(CONFIG_CLASSES)
BENCHMARKED = ("ppo", "mmd", "dmc", "dqn", "nfsp")
"""A benchmark's algorithms by default. They only step their tables, as a plug-in must, whereas `vine` copies them."""
ALL_OPTIONS = {name: field for each in CONFIG_CLASSES.values() for name, field in each.model_fields.items()}


def built_in_class(options: Mapping[str, Any]) -> type[TrainConfig] | None:
    return CONFIG_CLASSES.get(check_algorithm(options.get("algorithm", "ppo")))


def _config_class(options: Mapping[str, Any]) -> type[TrainConfig]:
    """It imports a user's algorithm, and so torch."""
    if built_in := built_in_class(options):
        return built_in
    found = find_code("algorithm", spec := check_algorithm(options["algorithm"]))
    if not (isinstance(own := getattr(found, "Config", None), type) and issubclass(own, TrainConfig)):
        raise OptionError(
            f"the algorithm {spec} must be a subclass of PPO or Algorithm, and any Config in it must subclass its "
            "parent's, as in `class Config(PPO.Config)`"
        )
    return own


def algorithms_with(option: str) -> list[str]:
    return [name for name, each in CONFIG_CLASSES.items() if option in each.model_fields]


def unused_options(options: Mapping[str, Any], config_class: type[TrainConfig] | None = None) -> dict[str, str]:
    """Those of these options that would have no effect beside the others, each with the reason. It runs no code."""
    config_class, why = config_class or built_in_class(options) or _UnloadedConfig, {}
    if config_class is not _UnloadedConfig:
        algorithm = check_algorithm(options.get("algorithm", "ppo"))
        for name in options.keys() & ALL_OPTIONS.keys() - config_class.model_fields.keys():
            why[name] = f"an option of {listing(algorithms_with(name))}: the algorithm is {algorithm}"
    pool_share = config_class.DEFAULTS.get("pool_share", config_class.model_fields["pool_share"].default)
    if options.get("also_rules") is None:
        why["also_share"] = "which needs also_rules"
    if options.get("against") is None:
        why["against_share"] = "which needs against"
    if options.get("network", "suits") not in NETWORKS:
        why |= dict.fromkeys(("width", "blocks"), "which sizes only the built-in networks")
    if options.get("against") is not None and options.get("against_share", 1) == 1:
        why |= dict.fromkeys(("pool_share", "pool_size", "pool_every"), "which needs self-play: see against_share")
    elif options.get("pool_share", pool_share) == 0:
        why |= dict.fromkeys(("pool_size", "pool_every"), "which needs a pool_share above 0")
    return {name: why[name] for name in options if name in why}


def _usable(options: Mapping[str, Any], config_class: type[TrainConfig] | None = None) -> dict[str, Any]:
    unused = unused_options(options, config_class)
    return {name: value for name, value in options.items() if name not in unused}


def _explain(error: pydantic.ValidationError, fields: Mapping[str, FieldInfo], algorithm: object) -> str:
    """The first fault, worded as the project's other checks word theirs."""
    fault = error.errors()[0]
    if isinstance(cause := fault.get("ctx", {}).get("error"), OptionError):
        return str(cause.args[0])
    if not fault["loc"] or cause:  # from a user's own validator
        return ": ".join([*map(str, fault["loc"]), str(cause or fault["msg"])])
    if (name := str(fault["loc"][0])) not in fields:
        if close := difflib.get_close_matches(name, ALL_OPTIONS | {**fields}, n=1):
            return f"unknown training option {name!r}: did you mean {close[0]}?"
        own = "" if algorithm in ALGORITHMS else ", or declare it in the algorithm's nested class Config"
        return f"unknown training option {name!r}: see train --help{own}"
    if fault["type"] == "missing":
        return f"the algorithm {check_algorithm(algorithm)} needs the option {name}, which has no default"
    return f"{name} must be {allowed_values(fields[name])}, not {fault['input']!r}"


def overridden(options: Mapping[str, Any], overrides: Mapping[str, Any], *, stored: bool = False) -> dict[str, Any]:
    """`options | overrides`, where a budget of either kind replaces the other.

    `stored` options are a run's full listing, not a user's choices, so those that the result cannot use are dropped.
    """
    has_budget = any(overrides.get(name) is not None for name in _BUDGETS)
    merged = {name: value for name, value in options.items() if not (has_budget and name in _BUDGETS)} | {**overrides}
    return _usable(merged) | {**overrides} if stored else merged
