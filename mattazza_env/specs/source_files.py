"""The files that a user's code is made of, found by reading its import statements. Nothing here runs that code."""

import ast
import contextlib
import functools
import hashlib
import importlib
import importlib.util
import sys
import sysconfig
from importlib.machinery import PathFinder
from pathlib import Path

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_OUR_PACKAGES = ("mattazza_env", "mattazza_training", "mattazza_app", "mattazza_checkpoints")


def code_hash(source: str, helpers: bool = True) -> str:
    """The SHA-256 of a file or module, and of the user's own modules that it imports."""
    path = Path(source).expanduser() if source.endswith(".py") else find_module(source, Path.cwd())
    if path is None or not path.is_file():
        raise FileNotFoundError(source)
    return files_hash([path, *helper_modules(source).values()] if helpers else [path])


def files_hash(files: list[Path]) -> str:
    hashes = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    return hashes[0] if len(files) == 1 else hashlib.sha256("".join(hashes).encode()).hexdigest()


def helper_modules(source: str) -> dict[str, Path]:
    """The user's own modules that a file or module imports, at any depth. Each comes after those that it imports."""
    is_file = source.endswith(".py")
    start = Path(source).expanduser().resolve() if is_file else find_module(source, Path.cwd())
    if start is None or not (is_file or is_users(source, start)):
        return {}
    importlib.invalidate_caches()
    folder, seen, found = start.parent if is_file else Path.cwd(), {source}, {}

    def visit(module: str, path: Path) -> None:
        package = module if path.name == "__init__.py" else module.rpartition(".")[0]
        for name in _imports(package, path.read_bytes()):
            if name not in seen:
                seen.add(name)
                if (file := find_module(name, folder)) and file != start and is_users(name, file):
                    visit(name, file)
                    found[name] = file

    visit("" if is_file else source, start)
    return found


@functools.lru_cache(maxsize=256)
def _imports(package: str, code: bytes) -> tuple[str, ...]:
    """Every module that the import statements of a file in `package` might name."""
    modules: list[str] = []
    with contextlib.suppress(SyntaxError, ValueError, ImportError):  # importing the file reports these
        for node in ast.walk(ast.parse(code)):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import | ast.ImportFrom) else []
            if isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                names = [f"{base}.{name}" for name in names]
            for parts in (name.split(".") for name in names):
                modules += [".".join(parts[: depth + 1]) for depth in range(len(parts))]
    return tuple(modules)


def find_module(name: str, folder: Path) -> Path | None:
    """`importlib.util.find_spec` would run the packages above it."""
    folders, origin = [str(folder), *sys.path], None
    for part in name.split("."):
        if (found := PathFinder.find_spec(part, folders)) is None:
            return None
        folders, origin = list(found.submodule_search_locations or ()), found.origin
    return None if origin is None else Path(origin)


def is_users(module: str, path: Path) -> bool:
    """Whether it is Python source that belongs to neither Mattazza, the standard library nor an installed package."""
    is_installed = {"site-packages", "dist-packages"} & set(path.parts) or path.is_relative_to(_STANDARD_LIBRARY)
    return path.suffix == ".py" and not is_installed and module.partition(".")[0] not in _OUR_PACKAGES
