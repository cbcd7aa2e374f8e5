"""Keeping the credentials in a URL out of messages and results, which models read and people share."""

import re

_HIDDEN = "REDACTED"
_USER_INFO = re.compile(r"^([a-z][a-z0-9+.-]*://)[^/?#]*@", re.IGNORECASE)
_PARAMETER = re.compile(r"(?<=[?&;#])([^?&;#=]*)=[^&#]+")
_SECRET_NAME = re.compile(
    r"token|secret|passw|credential|signature|session|jwt|hmac|(?:key|sig|auth|pass|pwd|authorization)$|^code$",
    re.IGNORECASE,
)


def for_result(url: str) -> str:
    """Return a valid URL without its user and password, and without the values of parameters named like secrets."""
    return _PARAMETER.sub(_without_secret, _USER_INFO.sub(r"\1", url))


def for_message(url: str) -> str:
    """Return a valid URL without its user, password and parameters, of which any may be a token."""
    address, *rest = re.split(r"[?#;]", _USER_INFO.sub(r"\1", url), maxsplit=1)
    return f"{address}?..." if rest else address


def quoted(text: str) -> str:
    """Quote text that was meant as a URL but is none. Its password may hold any character, even `/` or `#`."""
    before, at_sign, after = text.strip().rpartition("@")
    if not at_sign:
        return repr(for_message(after)[:200])
    scheme = re.match(r"[a-z][a-z0-9+.-]*:/+", before, re.IGNORECASE)
    # An `@` after a `?` may be inside a token.
    rest = "..." if "?" in before else for_message(after)
    return repr(f"{scheme[0] if scheme else ''}...@{rest}"[:200])


def _without_secret(parameter: re.Match[str]) -> str:
    name = parameter[1]
    return f"{name}={_HIDDEN}" if _SECRET_NAME.search(name) else parameter[0]
