"""The lines that name a file in a unified or git diff."""

import codecs
import re

from scouthost_patch.model import FilePatch, Refusal, quoted

GIT_FIELD = re.compile(
    r"(old mode|new mode|new file mode|deleted file mode|(?:rename|copy) (?:from|to)"
    r"|(?:dis)?similarity index|index) (.+)"
)
_QUOTED = r'"(?:[^"\\]|\\[0-3][0-7]{2}|\\[abfnrtv"\\])*"'
_DATE = re.compile(r" \d{4}-\d\d-\d\d \d\d:\d\d.*")
# `diff -N` dates a missing file at the epoch, in local time.
_EPOCH = re.compile(r"(1970-01-01|1969-12-31) (\d\d):(\d\d):00(?:\.0+)? ([+-])(\d\d)(\d\d)")
_INDEX = re.compile(r"([0-9a-f]{4,})\.\.([0-9a-f]{4,})")


def read_name(line: str) -> str | None:
    """Return the path on a `---` or `+++` line, or None if the line says that there is no file."""
    name = _DATE.sub("", line[4:].partition("\t")[0]).strip()
    return None if name in ("/dev/null", "a/dev/null", "b/dev/null") or _is_dated_at_epoch(line) else _unquoted(name)


def read_git_header(header: str, fields: dict[str, str], names: tuple[str | None, str | None] | None) -> FilePatch:
    """Read a `diff --git` line, the fields below it, and the names from `---` and `+++` if those follow."""
    both = header.removeprefix("diff --git ").strip()
    first, second = _split_names(both)
    patch = FilePatch("git", *(names or (first, second)), git_prefix=int(first != second))
    for verb in ("rename", "copy"):
        if f"{verb} from" in fields and f"{verb} to" in fields:
            old, new = fields[f"{verb} from"], fields[f"{verb} to"]
            # These lines never carry git's prefixes. Giving them those of the header lets one strip level serve all.
            before, after = ("", "") if both == f"{old} {new}" else ("a/", "b/")
            patch.old, patch.new = before + _unquoted(old), after + _unquoted(new)
            patch.transfer = "move" if verb == "rename" else "copy"
    if "new file mode" in fields:
        patch.old = None
    if "deleted file mode" in fields:
        patch.new = None
    if index := _INDEX.match(fields.get("index", "")):
        patch.blobs = index[1], index[2]
    if any(value.endswith(("120000", "160000")) for key, value in fields.items() if key.endswith(("mode", "index"))):
        raise Refusal("unsupported", f"{patch.name} is a symbolic link or a submodule in the patch. Use git apply.")
    if mode := fields.get("new mode") or fields.get("new file mode"):
        if not re.fullmatch(r"100[0-7]{3}", mode):
            raise Refusal("malformed", f"{quoted(mode)} is not a file's mode. Use 100644 or 100755.")
        patch.mode = int(mode[3:], 8)
    return patch


def _split_names(both: str) -> tuple[str, str]:
    """Names may hold spaces, but they are equally long unless other lines give them."""
    if match := re.fullmatch(f"({_QUOTED}) ({_QUOTED})", both):
        return _unquoted(match[1]), _unquoted(match[2])
    middle = len(both) // 2
    if both[middle : middle + 1] == " ":
        return both[:middle], both[middle + 1 :]
    old, _, new = both.partition(" ")
    return old, new


def _unquoted(name: str) -> str:
    if not re.fullmatch(_QUOTED, name):
        return name
    # Git's escapes are those of C, and stand for bytes.
    escaped = name[1:-1].encode(errors="surrogateescape")
    return codecs.decode(escaped, "unicode_escape").encode("latin-1").decode(errors="surrogateescape")


def _is_dated_at_epoch(line: str) -> bool:
    if not (date := _EPOCH.search(line)):
        return False
    day, hour, minute, sign, zone_hours, zone_minutes = date.groups()
    since_epoch = int(hour) * 60 + int(minute) - (24 * 60 if day.startswith("1969") else 0)
    zone = int(zone_hours) * 60 + int(zone_minutes)
    return since_epoch == (-zone if sign == "-" else zone)
