"""Telling a secret from a setting, by a variable's name and by the look of its value.

A `.env` file holds both. Removing `8000` or `production` wherever it occurs would garble ordinary text.
"""

import re

_PASSWORD_NAME = re.compile(r"PASSWORD|PASSWD|PASSPHRASE|SECRET(?!ED|ION|OME)|(?:^|_)(?:PASS|PWD|PW|PIN)(?:_|\d|$)")
_KEY_NAME = re.compile(
    r"(?:KEYS?|TOKEN|AUTH|CREDENTIALS?|SALT|COOKIE|DSN|CONNECTION_STRING|SIGNATURE|(?:^|_)SIG)(?:_|\d|$)"
)
# TOKEN_URL and PASSWORD_FILE say something about a secret, and are none themselves.
_SETTING_NAME = re.compile(
    r"_(?:URL|URI|FILE|PATH|DIR|NAME|USER|USERNAME|HOST|DOMAIN|TYPE|METHOD|MODE|PROVIDER|COLUMN|FIELD|LENGTH|SIZE|LIMIT"
    r"|TTL|TIMEOUT|EXPIRY|SECONDS|MINUTES|HOURS|DAYS)$"
)
_SWITCHES = {"true", "false", "yes", "no", "on", "off", "none", "null", "0", "1"}
# Passwords that development set-ups come with, and that prose uses as words.
_STOCK_WORDS = {
    *("password", "passwd", "pass", "secret", "changeme", "default", "example", "test", "testing", "development"),
    *("admin", "root", "user", "guest", "local", "postgres", "mysql", "mariadb", "redis", "mongo", "neo4j", "docker"),
}
_TEMPLATE = re.compile(r"\$\{.*\}|\$\(.*\)|\$[A-Z_]+|\{.*\}|<.*>|%s|%\(\w+\)s|%\w+%|\*+|\.\.\.|x{3,}|X{3,}")
_PIECE = re.compile(r"[A-Za-z0-9]+")
_SYLLABLE = re.compile(r"\d+|[A-Z]?[a-z]+|[A-Z]+")


def is_secret_anywhere(name: str, value: str) -> bool:
    """Return whether a variable's value is a secret that no ordinary text would hold by chance."""
    if is_template(value) or value.lower() in _SWITCHES or value.lower() in _STOCK_WORDS:
        return False
    if names_password(name):
        return len(value) >= (6 if value.isdecimal() else 4)
    if names_key(name):
        return not is_placeholder(value) or (len(value) >= 6 and _mixes_letters_and_digits(value))
    return looks_random(value)


def is_secret_beside_name(name: str, value: str) -> bool:
    """Return whether a value is to be removed at least from `NAME=value`, where it cannot be ordinary text."""
    if is_template(value) or value.lower() in _SWITCHES:
        return False
    return names_password(name) or names_key(name) or not is_placeholder(value)


def names_password(name: str) -> bool:
    return _is_named(_PASSWORD_NAME, name)


def names_key(name: str) -> bool:
    return _is_named(_KEY_NAME, name)


def is_placeholder(key: str) -> bool:
    """Return whether a key is too short or too plain to be a real one, as `ollama` is for a local server."""
    return len(key) < (16 if key.isalpha() else 10)


def is_template(value: str) -> bool:
    """Return whether a value only marks the place of one, as `${PASSWORD}` and `<token>` do."""
    return _TEMPLATE.fullmatch(value) is not None


def looks_random(value: str) -> bool:
    """Return whether a value has a stretch that was generated rather than made of words and numbers."""
    if len(value) < 10:
        return False
    for piece in _PIECE.findall(value):
        syllables = len(_SYLLABLE.findall(piece))
        if _mixes_letters_and_digits(piece) and (len(piece) >= 12 or (len(piece) >= 6 and syllables >= 4)):
            return True
        if len(piece) >= 16 and syllables > len(piece) // 4:
            return True
    return False


def _is_named(pattern: re.Pattern[str], name: str) -> bool:
    name = name.upper().replace("-", "_").replace(".", "_")
    return pattern.search(name) is not None and _SETTING_NAME.search(name) is None


def _mixes_letters_and_digits(text: str) -> bool:
    return any(map(str.isalpha, text)) and any(map(str.isdecimal, text))
