"""A model's settings: each has a type and limits, which pydantic checks."""

from dataclasses import field, fields
from functools import cache
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from pricerec_core.errors import InputError


def setting(default: Any, **limits: Any) -> Any:
    """A setting that is checked against its annotation, and against limits such as `ge=1` or `lt=100`."""
    return field(default=default, metadata={"limits": limits})


@cache
def _validators(kind: type) -> dict[str, TypeAdapter]:
    validators: dict[str, TypeAdapter] = {}
    for declared in fields(kind):
        if "limits" in declared.metadata:
            limited: Any = Annotated[declared.type, Field(**declared.metadata["limits"])]
            validators[declared.name] = TypeAdapter(limited, config={"allow_inf_nan": False})
    return validators


def check_settings(model: Any) -> None:
    """Give each setting its declared type, as 5e-8 for "5e-8", or say what is wrong with it."""
    for name, validator in _validators(type(model)).items():  # type: ignore[arg-type]
        value = getattr(model, name)
        try:
            setattr(model, name, validator.validate_python(value))
        except ValidationError as error:
            raise InputError(f"{name} cannot be {value!r}. {error.errors()[0]['msg']}.") from None
