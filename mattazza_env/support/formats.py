"""The one check on the version that every stored format carries."""


def check_version(what: object, found: int, newest: int, error: type[Exception]) -> None:
    """Refuse what a later release wrote. Older versions are for the format's reader to bring up to date."""
    if found > newest:
        raise error(f"{what} has format version {found}, and this release reads up to {newest}: upgrade Mattazza")
