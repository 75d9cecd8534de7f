"""The one error that users are meant to see."""


class InputError(ValueError):
    """Data, a setting or an argument cannot be used. The message says why and what to change."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)
