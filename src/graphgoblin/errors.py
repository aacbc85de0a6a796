"""The one error that users are meant to see."""


class InputError(ValueError):
    """The input cannot be used as it is. The message gives the cause and the remedy."""
