"""Import an optional dependency, or say which extra brings it."""

import importlib
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, which the package's `extra` installs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {error.name}, which comes with the '{extra}' extra of lossnotes. "
            f'In a clone of lossnotes, run: pip install ".[{extra}]"',
            name=error.name,
        ) from error
