"""Stand-ins for the host's classes in the hooks' signatures, since this package lies below the host.

An implementation annotates its arguments with the classes of the same names from `scouthost`.
"""

from typing import Any, TypeAlias

Caller: TypeAlias = Any
Host: TypeAlias = Any
Job: TypeAlias = Any
ProjectCode: TypeAlias = Any
Recording: TypeAlias = Any
Resource: TypeAlias = Any
Submit: TypeAlias = Any
