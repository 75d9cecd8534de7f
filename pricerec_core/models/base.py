"""What every model shares: checked settings, and one dictionary of everything learned."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar, Self, dataclass_transform

from pricerec_core.errors import InputError, require


def setting(default: Any, least: float = 0, below: float = math.inf, choices: Sequence[Any] = ()) -> Any:
    """A setting that is one of `choices`, or else a number from `least` up to but not including `below`."""
    return field(default=default, metadata={"least": least, "below": below, "choices": choices})


@dataclass_transform(kw_only_default=True, eq_default=False)
@dataclass(kw_only=True, eq=False)
class Model:
    """Annotated class attributes are the settings, and become the constructor's keywords."""

    #: For each setting that tuning may change, its values in order. The search starts in the middle.
    search_space: ClassVar[dict[str, Sequence[Any]]] = {}
    #: The validation metric that tuning follows, and its sign: 1 if higher is better.
    tuned_on: ClassVar[tuple[str, int]] = ("validation ndcg@50", 1)
    #: The settings of the paper's own experiments, where the model has them.
    published_settings: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        dataclass(cls, kw_only=True, eq=False)

    def __post_init__(self) -> None:
        for declared in fields(self):
            name, value, limits = declared.name, getattr(self, declared.name), declared.metadata
            if not limits or (value is None and "None" in str(declared.type)):
                continue
            if limits["choices"]:
                require(value in limits["choices"], f"{name} must be one of {limits['choices']}, not {value!r}.")
                continue
            whole = str(declared.type).removeprefix("<class '").startswith("int")
            upper = f" and below {limits['below']}" if limits["below"] < math.inf else ""
            require(
                isinstance(value, Integral if whole else Real) and limits["least"] <= value < limits["below"],
                f"{name} must be a {'whole ' * whole}number, at least {limits['least']}{upper}, not {value!r}.",
            )

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {declared.name: getattr(self, declared.name) for declared in fields(self)}

    def search_grids(self) -> list[dict[str, Any]]:
        """The grids that share the trials of a search."""
        return [self.search_space]

    def but(self, **settings: Any) -> Self:
        """An unfitted copy with some settings changed."""
        unknown = sorted(settings.keys() - self.get_params().keys())
        require(not unknown, f"{type(self).__name__} has no setting {', '.join(unknown)}.")
        return replace(self, **settings)

    def where_it_applies(self, **settings: Any) -> Self:
        """Like `but`, ignoring the settings that this model does not have."""
        return self.but(**{name: value for name, value in settings.items() if name in self.get_params()})

    @property
    def learned(self) -> dict[str, Any]:
        """All that `fit` found: numeric arrays, CSR matrices and indexes of text."""
        if "_learned" not in vars(self):
            raise InputError(f"This {type(self).__name__} has not been fitted. Call fit first.")
        return vars(self)["_learned"]

    def save(self, path: str | Path) -> None:
        """Write one file, from which `load_model` restores this model without the data."""
        from pricerec_core.models.model_file import save_model

        save_model(self, Path(path))

    @contextmanager
    def _learning(self, **known: Any) -> Iterator[dict[str, Any]]:
        """Start afresh. A fit that fails or is interrupted leaves the model unfitted, not half fitted."""
        self.__post_init__()
        vars(self)["_learned"] = known
        try:
            yield known
        except BaseException:
            del vars(self)["_learned"]
            raise
