"""The errors that bad input raises. Each message names the cause, and the command line prints it as it is."""


class MattazzaError(Exception):
    """The base of every error that this project raises on purpose."""


class OptionError(MattazzaError, ValueError):
    """An argument, option or config value is unknown, of the wrong type or out of range."""


class CardError(MattazzaError, ValueError):
    """A value does not name a card."""


class DealError(MattazzaError, ValueError):
    """A deal, scoreboard or position cannot arise under the rules."""


class IllegalMoveError(MattazzaError, ValueError):
    """A card may not be played now. The game is unchanged."""


class PlayerSpecError(MattazzaError, ValueError):
    """A player spec names no player that can be loaded."""


class PlayerError(MattazzaError):
    """A player raised, or answered with something other than a legal card."""


class RecordError(MattazzaError, ValueError):
    """A match record is unreadable or illegal. The message gives the line."""


class MissingExtraError(MattazzaError, ImportError):
    """A feature needs an optional dependency. The message gives the install command."""


def missing_extra(extra: str, feature: str) -> MissingExtraError:
    install = f'pip install ".[{extra}]"'
    return MissingExtraError(f"{feature} needs the {extra} extra: run `{install}` in the Mattazza checkout")
