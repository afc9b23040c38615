"""Objects that cannot change once they are made, and that scikit-learn can tune."""

import inspect
from collections.abc import Callable
from dataclasses import FrozenInstanceError
from functools import cache, cached_property, wraps
from typing import Any, Self


class Value:
    """An object that is defined by the attributes which its ``__init__`` sets.

    They are all that equality and pickling see, and they cannot be set anywhere else. That makes
    it safe to cache what follows from them, and to share one object as a default argument.
    """

    def __init_subclass__(cls) -> None:
        if "__init__" in vars(cls):
            cls.__init__ = _unlocking(cls.__init__)  # type: ignore[method-assign]

    def __setattr__(self, name: str, value: Any) -> None:
        if "_unlocked" not in vars(self):
            raise FrozenInstanceError(
                f"A loss is immutable. Use replace({name}=...) for a new one."
            )
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        raise FrozenInstanceError("A loss is immutable.")

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.__getstate__() == self.__getstate__()

    def __repr__(self) -> str:
        parameters = ", ".join(f"{name}={value!r}" for name, value in self.get_params().items())
        return f"{type(self).__name__}({parameters})"

    def __sklearn_clone__(self) -> Self:
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name."""
        names = _argument_names(type(self).__init__)
        return {name: vars(self)[name] for name in names} if set(names) <= set(vars(self)) else {}

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some parameters changed."""
        parameters = self.get_params()
        if unknown := sorted(changes.keys() - parameters.keys()):
            raise ValueError(f"{self!r} has no parameter {unknown[0]!r}, only {list(parameters)}.")
        return type(self)(**parameters | changes) if changes else self


@cache
def _argument_names(init: Callable[..., None]) -> list[str]:
    return list(inspect.signature(init).parameters)[1:]


def _unlocking(init: Callable[..., None]) -> Callable[..., None]:
    """Let an ``__init__``, and any that it calls, assign attributes in the ordinary way."""

    @wraps(init)
    def wrapper(self: Value, *arguments: Any, **keywords: Any) -> None:
        is_outermost = "_unlocked" not in vars(self)
        vars(self)["_unlocked"] = True
        init(self, *arguments, **keywords)
        if is_outermost:
            del vars(self)["_unlocked"]

    return wrapper
