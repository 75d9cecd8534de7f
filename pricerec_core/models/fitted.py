"""Named and typed access to what a model has learned.

The values live in the dictionary `model.learned`, which is what a model file holds.
"""

from dataclasses import fields
from typing import Any


class Fitted[Value]:
    """One learned value, declared in a model as `weight = Fitted[np.ndarray]()` and set by its `learn`."""

    def __set_name__(self, kind: type, name: str) -> None:
        self.name = name

    def __get__(self, model: Any, kind: type) -> Value:
        return self if model is None else self.read(model.learned)  # type: ignore[return-value]

    def __set__(self, model: Any, value: Value) -> None:
        model.learned.update(self.entries(value))

    def read(self, learned: dict[str, Any]) -> Value:
        return learned[self.name]

    def entries(self, value: Value) -> dict[str, Any]:
        return {self.name: value}


class FittedRecord[Value](Fitted[Value]):
    """A dataclass of learned values, each stored under its field's name. A field that is None is not stored."""

    def __init__(self, record: type[Value]) -> None:
        self.record = record
        self.names = [each.name for each in fields(record)]  # type: ignore[arg-type]

    def __get__(self, model: Any, kind: type) -> Value:
        """The same record each time, so that it can cache what it derives from its fields."""
        if model is None:
            return self  # type: ignore[return-value]
        if self.name not in vars(model):
            vars(model)[self.name] = self.read(model.learned)
        return vars(model)[self.name]

    def __set__(self, model: Any, value: Value) -> None:
        super().__set__(model, value)
        vars(model).pop(self.name, None)

    def read(self, learned: dict[str, Any]) -> Value:
        return self.record(**{name: learned[name] for name in self.names if name in learned})

    def entries(self, value: Value) -> dict[str, Any]:
        return {name: getattr(value, name) for name in self.names if getattr(value, name) is not None}
