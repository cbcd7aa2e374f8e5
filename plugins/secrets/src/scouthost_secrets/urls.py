"""Finding the credentials in URLs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from scouthost_secrets import judging

# What follows a scheme, up to where the URL must end, or where another begins.
_URL = re.compile(r'://(?:[^\s"<>\\:]++|:(?!//))++')
# People leave `@`, `/` and `#` in passwords unescaped, so the password runs to the last `@` before the host.
_LOGIN = re.compile(
    r"://(?P<login>[^/?#:\[\],']*+:(?P<password>[^@]++(?:@[^@/?#,;']++(?=@))*+))@(?!sha256:)(?=[\w\[${/])"
)
_PORT = re.compile(r"(?:\d+|\$?\{[^{}]*\}|\$[A-Z_]+)(?:[/?#,;|)\]']|$)")
_LONE_USER = re.compile(r"://(?P<login>[\w.%~+=-]++):?@")
# A value of `[key` at the URL's end is the start of the mark that an earlier redaction left.
_PARAMETER = re.compile(r"[?&;#](?P<name>[\w.-]++)=(?!\[key$)(?P<value>[^&;#,'`)\]]++)")


class Credential(NamedTuple):
    """A stretch of text to remove, and the password or key in it."""

    start: int
    end: int
    secret: str


def credentials_in(text: str) -> Iterator[Credential]:
    """Yield each `user:password` or token before a host, and each password or key among a URL's parameters."""
    for url in _URL.finditer(text):
        start, end = url.span()
        if (login := _LOGIN.match(text, start, end)) and not _is_port(login["password"]):
            if not judging.is_template(login["password"]):
                yield Credential(*login.span("login"), login["password"])
        elif (user := _LONE_USER.match(text, start, end)) and _is_token(user["login"]):
            yield Credential(*user.span("login"), user["login"])
        for parameter in _PARAMETER.finditer(text, start, end):
            if _is_credential(parameter["name"], parameter["value"]):
                yield Credential(*parameter.span("value"), parameter["value"])


def _is_port(password: str) -> bool:
    """Return whether what passes for a password is a port with an `@` further on, as in `host:4873/@scope/name`."""
    port = _PORT.match(password)
    return port is not None and not password.isdecimal()


def _is_token(user: str) -> bool:
    return judging.looks_random(user) or (len(user) >= 20 and "." not in user)


def _is_credential(name: str, value: str) -> bool:
    if judging.names_password(name):
        return judging.is_secret_beside_name(name, value)
    if name.lower() == "key":  # as often the name of a column as an API's key
        return judging.is_secret_anywhere(name, value) and not value.replace("_", "").isalpha()
    if name.lower().endswith(("token", "apikey", "api_key", "api-key")):
        return judging.is_secret_beside_name(name, value)
    return judging.names_key(name) and judging.is_secret_anywhere(name, value)
