"""The options of the game, and their presets."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal, TypeAlias

from mattazza_env.errors import OptionError
from mattazza_env.support.checks import check_choice, check_flag, check_integer, listing

MAX_ROUNDS = 200
"""Where environments and evaluations cut a match short. Only rules under which nobody leaves can get this far."""


@dataclass(frozen=True)
class Rules:
    """The rules of a match. `str(rules)` gives text that `Rules.parse` reads back."""

    direction: Literal["clockwise", "anticlockwise"] = "clockwise"
    """The direction of play. The deal passes to the right either way."""
    out_at: int = 5
    """The game points that put a seat out, from 1 to 10."""
    eliminated_leave: bool = True
    """Whether a seat that is out leaves the table. If not, all four play on until two are out."""

    def __post_init__(self) -> None:
        check_choice("direction", self.direction, ("clockwise", "anticlockwise"))
        object.__setattr__(self, "out_at", check_integer("out_at", self.out_at, 1, 10))
        object.__setattr__(self, "eliminated_leave", check_flag("eliminated_leave", self.eliminated_leave))

    @classmethod
    def parse(cls, rules: "RulesLike") -> "Rules":
        """Rules from a preset, options or both ("romagna", "out_at=3", "romagna, out_at=3"), or from a mapping."""
        if rules is None:
            return cls()
        if isinstance(rules, Rules):
            return rules
        options = _read_options(rules) if isinstance(rules, str) else rules
        if not isinstance(options, Mapping):
            raise OptionError(f"rules must be a Rules, a preset's name or a mapping of options, not {rules!r}")
        for name in options:
            check_choice("an option of the rules", name, [field.name for field in fields(cls)])
        return cls(**options)

    def __str__(self) -> str:
        for name, preset in PRESETS.items():
            if self == preset:
                return name
        default = asdict(Rules())
        return ",".join(f"{name}={value}".lower() for name, value in asdict(self).items() if value != default[name])


RulesLike: TypeAlias = Rules | str | Mapping[str, Any] | None

PRESETS = {"default": Rules(), "romagna": Rules(direction="anticlockwise", eliminated_leave=False)}


def _read_options(text: str) -> dict[str, Any]:
    options: dict[str, Any] = {}
    words = "=".join(part.strip() for part in text.lower().split("=")).replace(",", " ").split()
    if words and words[0] in PRESETS:
        options = asdict(PRESETS[words.pop(0)])
    names = [word.partition("=")[0].replace("-", "_") for word in words]
    for name, word in zip(names, words, strict=True):
        _, equals, value = word.partition("=")
        if not equals:
            raise OptionError(
                f"unknown rules {text!r}: give a preset ({listing(PRESETS, 'or')}), then any options, "
                "as in romagna,out_at=3"
            )
        if names.count(name) > 1:
            raise OptionError(f"the rules {text!r} give {name} more than once")
        is_number = value.isdecimal() and len(value) < 10
        options[name] = int(value) if is_number else {"true": True, "false": False}.get(value, value)
    return options
