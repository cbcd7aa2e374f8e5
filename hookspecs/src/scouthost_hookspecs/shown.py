"""One `repr` for all the frozen classes."""

from typing import Any

import attrs


class Shown:
    """Shows an instance by its fields. attrs would compile a method for each class, as every command starts."""

    __slots__ = ()

    def __repr__(self: Any) -> str:
        fields = [f"{name}={value!r}" for name, value in attrs.asdict(self, recurse=False).items()]
        return f"{type(self).__name__}({', '.join(fields)})"
