"""The one error that users are meant to see."""


class InputError(ValueError):
    """Bad input, told in one line that names the file or setting and the cause."""
