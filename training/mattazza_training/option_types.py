"""The types that a training option can have: reading them from a flag's text, and describing them in an error."""

import contextlib
import types
from typing import Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from mattazza_env.errors import OptionError
from mattazza_env.support.checks import listing


class UnknownOptionError(OptionError):
    """The command line reports this one as bad usage."""


class FlagText(str):
    """The text of a flag that only a user's algorithm declares. It is read once the option's type is known."""

    __slots__ = ()

    def read_as(self, field: FieldInfo) -> object:
        kinds = _kinds(field.annotation)
        if bool in kinds and self.lower() in ("true", "false"):
            return self.lower() == "true"
        return read_number(str(self)) if kinds & {int, float} else str(self)


def read_number(text: str) -> object:
    """Reads 1e6 and 1_000_000 too. What is no number stays text, for the config to refuse by name."""
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(text)
    return text


def _kinds(annotation: Any) -> set[Any]:
    """The types of the values that an annotation allows."""
    if get_origin(annotation) is Literal:
        return {type(choice) for choice in get_args(annotation)}
    if get_origin(annotation) in (Union, types.UnionType):
        return {kind for part in get_args(annotation) for kind in _kinds(part)}
    return {annotation}


def check_new_option(name: str, field: FieldInfo) -> None:
    """An option must survive as a flag and in a TOML file, which has no None."""
    kinds = _kinds(field.annotation)
    if not name.islower():
        raise OptionError(f"the option {name} needs a name in lower case")
    if not kinds <= {bool, int, float, str, type(None)}:
        raise OptionError(f"the option {name} must be declared as bool, int, float, str or a Literal")
    if type(None) in kinds and field.default is not None:
        raise OptionError(f"the option {name} can be None, so that must be its default")


def allowed_values(field: FieldInfo) -> str:
    """In words, such as "a number from 0 to 1"."""
    kinds = _kinds(field.annotation)
    if get_origin(field.annotation) is Literal:
        return listing([repr(choice) for choice in get_args(field.annotation)], "or")
    if not kinds & {int, float}:
        return "true or false" if bool in kinds else "some text"
    kind = "a number" if float in kinds else "a whole number"
    words = {"ge": "of at least", "gt": "above", "le": "of at most", "lt": "below"}
    ends = {end: getattr(each, end) for end in words for each in field.metadata if hasattr(each, end)}
    if ends.keys() == {"ge", "le"}:
        return f"{kind} from {ends['ge']:,} to {ends['le']:,}"
    return f"{kind} {' and '.join(f'{words[end]} {limit:,}' for end, limit in ends.items())}".strip()
