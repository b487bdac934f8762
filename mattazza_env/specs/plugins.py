"""Finding the object that `file.py:name` or `module:name` names."""

import contextlib
import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from mattazza_env.errors import PlayerSpecError
from mattazza_env.players.faults import FAULTS, describe
from mattazza_env.support.checks import listing

_plugin_folders: set[Path] = set()


def split_plugin_spec(spec: str) -> tuple[str, str] | None:
    """The file or module, and the name in it; None if the spec has neither form. A Windows drive stays in the file."""
    source, _, name = spec.rpartition(":")
    return (source, name) if _is_dotted_name(name) and (source.endswith(".py") or _is_dotted_name(source)) else None


def _is_dotted_name(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))


def find_plugin(source: str, name: str) -> object | None:
    """The object `name` in a file or module; None if there is no such module."""
    module = _import_file(source) if source.endswith(".py") else _import_module(source)
    if module is None:
        return None
    found: object = module
    for part in name.split("."):
        found = getattr(found, part, None)
    if found is None:
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__]
        public = [key for key in own if not key.startswith("_")]
        raise PlayerSpecError(f"{source} has no {name!r}" + (f": it defines {listing(public[:12])}" if public else ""))
    return found


def _import_file(source: str) -> ModuleType:
    try:
        path = Path(source).expanduser().resolve()
        code = path.read_bytes()
    except (OSError, ValueError, RuntimeError) as error:
        raise PlayerSpecError(f"cannot read {source}: {getattr(error, 'strerror', None) or error}") from None
    # Named by place and content: files with one stem stay apart, and an edited file runs again.
    name = f"mattazza_plugin_{hashlib.sha256(bytes(path) + code).hexdigest()[:16]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path.with_suffix(".py"))
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            with _importing(source, path.parent):
                exec(compile(code, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _import_module(source: str) -> ModuleType | None:
    with _importing(source, Path.cwd()):
        try:
            return importlib.import_module(source)
        except ModuleNotFoundError as error:
            if f"{source}.".startswith(f"{error.name}."):
                return None
            raise


@contextlib.contextmanager
def _importing(source: str, folder: Path) -> Iterator[None]:
    """Search `folder` first, as Python does for a script. Afterwards it comes last, for imports inside functions."""
    _forget_namesakes(folder)
    _plugin_folders.add(folder)
    importlib.invalidate_caches()
    sys.path.insert(0, str(folder))
    try:
        yield
    except FAULTS as error:
        raise PlayerSpecError(f"cannot import {source}: {describe(error)}") from error
    finally:
        with contextlib.suppress(ValueError):
            sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))


def _forget_namesakes(folder: Path) -> None:
    """Two versions of a bot often each have a `utils.py` beside them. The second must not get the first one's."""
    for other in _plugin_folders - {folder}:
        for path in folder.glob("*.py"):
            if getattr(sys.modules.get(path.stem), "__file__", None) == str(other / path.name):
                del sys.modules[path.stem]
