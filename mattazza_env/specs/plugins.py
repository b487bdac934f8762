"""Importing users' code: the object that `file.py:name` or `module:name` names, and its way to other processes."""

import contextlib
import functools
import hashlib
import importlib
import importlib.util
import io
import marshal
import os
import re
import struct
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from mattazza_env.errors import FAULTS, PlayerSpecError, describe
from mattazza_env.specs.source_files import files_hash, find_module, helper_modules, is_users
from mattazza_env.support.checks import listing
from mattazza_env.support.files import PathLike

_imported: dict[str, tuple[object, bytes]] = {}
"""For each user module that a plug-in has imported: its `__spec__`, which a reload replaces, and its source then."""
_imported_by_user: set[str] = set()
"""Those that the user's own program had imported first."""


def split_plugin_spec(spec: str) -> tuple[str, str] | None:
    """The file or module, and the name in it; None if the spec has neither form. A Windows drive stays in the file."""
    source, _, name = spec.rpartition(":")
    return (source, name) if _is_dotted_name(name) and (source.endswith(".py") or _is_dotted_name(source)) else None


def split_network_spec(spec: PathLike) -> tuple[str | None, PathLike]:
    """The network that `file.py:Net@runs/mine` names, if any, and the checkpoint. A path that exists is a path."""
    if isinstance(spec, str) and not os.path.exists(spec):  # noqa: PTH110 - Path.exists raises on long names
        for at in re.finditer("@", spec):
            if split_plugin_spec(network := spec[: at.start()]):
                return network, spec[at.end() :]
    return None, spec


def _is_dotted_name(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))


def find_plugin(source: str, name: str, *, rerun: bool = False) -> object | None:
    """The object `name` in a file or module, as its code is now; None if there is no such module.

    With `rerun`, a file runs again even if it is unchanged, since the weights that it reads may have changed.
    """
    module = _import_file(source, rerun) if source.endswith(".py") else _import_module(source)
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


def user_modules() -> list[str]:
    """The names of the user's modules that plug-ins have imported."""
    return [name for name in _imported if name in sys.modules]


def modules_held_by_user() -> dict[str, ModuleType]:
    """Those that the user's program had imported first, and may have changed in memory."""
    return {name: sys.modules[name] for name in _imported_by_user if name in sys.modules}


def pickle_with_code(value: object, also: Iterable[str] = ()) -> bytes:
    """A pickle that carries plug-ins' code and globals as they are in this process, so that nothing is read again.

    `also` names more modules to carry, of which only the user's own count.
    """
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, thing: Any) -> Any:
            if isinstance(thing, CodeType):  # cloudpickle would drop the file's name, which errors quote
                return marshal.loads, (marshal.dumps(thing),)
            if hasattr(type(thing), "cache_info") and thing.__module__ in _imported:  # else it goes by name
                return _cached, (thing.__wrapped__, thing.cache_parameters())
            return super().reducer_override(thing)

    files = {name: getattr(sys.modules.get(name), "__file__", None) for name in also if name != "__main__"}
    own = [name for name, file in files.items() if file and is_users(name, Path(file))]
    helpers = [helper for name in own for helper in helper_modules(name) if helper in sys.modules]
    with contextlib.ExitStack() as registered:
        for name in {*user_modules(), *own, *helpers}:
            cloudpickle.register_pickle_by_value(sys.modules[name])
            registered.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _import_file(source: str, rerun: bool) -> ModuleType:
    try:
        path = Path(source).expanduser().resolve()
        code = path.read_bytes()
    except (OSError, ValueError, RuntimeError) as error:
        raise PlayerSpecError(f"cannot read {source}: {getattr(error, 'strerror', None) or error}") from None
    helpers = helper_modules(source)
    contents = files_hash([path, *helpers.values()])
    # Named by place and content: files with one stem stay apart, and an edited file runs again.
    name = f"mattazza_plugin_{hashlib.sha256(bytes(path) + contents.encode()).hexdigest()[:16]}"
    with _importing(source, path.parent, helpers):
        if rerun or name not in sys.modules:
            spec = importlib.util.spec_from_file_location(name, path.with_suffix(".py"))
            assert spec is not None
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            try:
                exec(compile(code, path, "exec", dont_inherit=True), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
            _imported[name] = spec, code
    return sys.modules[name]


def _import_module(source: str) -> ModuleType | None:
    path = find_module(source, Path.cwd())
    modules = helper_modules(source) | ({source: path} if path and is_users(source, path) else {})
    with _importing(source, Path.cwd(), modules):
        try:
            return importlib.import_module(source)
        except ModuleNotFoundError as error:
            if f"{source}.".startswith(f"{error.name}."):
                return None
            raise


@contextlib.contextmanager
def _importing(source: str, folder: Path, modules: dict[str, Path]) -> Iterator[None]:
    """Search `folder` first, as Python does for a script. Afterwards it comes last, for imports inside functions."""
    sys.path.insert(0, str(folder))
    # Cached bytecode would hide an edit that is made within a second and keeps the file's size.
    setting, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        _refresh(modules)
        yield
        for name, path in modules.items():
            _imported[name] = getattr(sys.modules.get(name), "__spec__", None), path.read_bytes()
    except FAULTS as error:
        raise PlayerSpecError(f"cannot import {source}: {describe(error)}") from error
    finally:
        sys.dont_write_bytecode = setting
        with contextlib.suppress(ValueError):
            sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))


def _refresh(modules: dict[str, Path]) -> None:
    """Make sure that these names mean these files, as they are now."""
    for name, path in modules.items():
        # Two versions of a bot often each have a `utils.py` beside them. The second must not get the first one's.
        if name in _imported and getattr(sys.modules.get(name), "__file__", str(path)) != str(path):
            _forget(name)

    loaded = [name for name in modules if name in sys.modules]
    _imported_by_user.update(name for name in loaded if name not in _imported)
    stale, changed = [], False
    for name in loaded:  # each comes after those that it imports, and holds their old objects if they have changed
        module, source = sys.modules[name], modules[name].read_bytes()
        spec, code = _imported.get(name, (None, source))
        is_reloaded = spec is not None and spec is not module.__spec__
        is_edited = _edited_since_import(module) if is_reloaded or name not in _imported else code != source
        stale += [name] * (is_edited or (changed and not is_reloaded))
        changed |= is_edited or code != source
    for name in loaded if stale else ():
        if name not in _imported_by_user:  # a player that was loaded earlier keeps the old module
            _forget(name)
    for name in stale:
        if name in _imported_by_user:  # in place, because the user still holds it
            importlib.reload(sys.modules[name])


def _edited_since_import(module: ModuleType) -> bool:
    """An import leaves the source's time and size in the header of its bytecode file (PEP 552)."""
    with contextlib.suppress(OSError, TypeError):
        source, header = Path(module.__file__ or "").stat(), Path(module.__cached__).read_bytes()[4:16]
        return header != struct.pack("<3I", 0, int(source.st_mtime) & 0xFFFFFFFF, source.st_size)
    return False


def _forget(module: str) -> None:
    del sys.modules[module]
    package, _, name = module.rpartition(".")
    if package in sys.modules:  # where `from package import name` would find it
        vars(sys.modules[package]).pop(name, None)
