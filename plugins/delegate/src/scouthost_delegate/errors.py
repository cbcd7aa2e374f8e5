"""Bad input, which every door shows as such, and which Python callers can also catch by its built-in class."""

from scouthost import ParameterError


class BadValue(ParameterError, ValueError):
    pass


class BadType(ParameterError, TypeError):
    pass


class BadShape(ParameterError, RuntimeError):
    """A contract or an outcome is malformed. The message names the field's path."""


class Missing(ParameterError, FileNotFoundError):
    pass


class NotAFolder(ParameterError, NotADirectoryError):
    pass


class Occupied(ParameterError, FileExistsError):
    pass
