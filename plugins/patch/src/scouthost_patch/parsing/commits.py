"""Setting aside the commit messages in what `git format-patch`, `git show` and `git log -p` write.

A message may quote anything, a whole diff included, and none of it is a change to make.
"""

import re
from itertools import pairwise

from scouthost_patch.model import Refusal
from scouthost_patch.parsing.unified import starts_file

# The date is a constant, by which git marks the mails that it wrote.
_GIT_MAIL = re.compile(r"From [0-9a-f]{40,64} Mon Sep 17 00:00:00 2001")
_COVER_LETTER = re.compile(r"Subject: \[[^\]]*\b0+/\d+\]")
_STAT_TOTAL = re.compile(r" (\d{1,9}) files? changed(?:, \d+ \w+\([+-]\))*$")
_STAT_DETAIL = (" create mode ", " delete mode ", " mode change ", " rename ", " copy ", " rewrite ")
_LOG_ENTRY = re.compile(r"commit [0-9a-f]{7,64}(?: \(.*\))?$")
_LOG_FIELD = re.compile(r"(?:Author|AuthorDate|Commit|CommitDate|Date|Merge|Notes(?: \(.*\))?):")


def starts_commit(line: str) -> bool:
    """Tell whether a line is the first that git writes for a commit."""
    return bool(_GIT_MAIL.match(line) or _LOG_ENTRY.match(line))


def without_messages(lines: list[str]) -> list[str]:
    """Return the lines with those of commit messages made empty, so that the others keep their numbers."""
    kept = list(lines)
    for message in (*_mail_messages(lines), *_log_messages(lines)):
        kept[message.start : message.stop] = [""] * len(message)
    return kept


def _log_messages(lines: list[str]) -> list[range]:
    """Find the messages of a log, which git indents by four spaces."""
    messages = []
    for start, (line, following) in enumerate(pairwise(lines), 1):
        if _LOG_ENTRY.match(line) and _LOG_FIELD.match(following):
            end = start
            while end < len(lines) and _is_in_log_message(lines[end]):
                end += 1
            messages.append(range(start, end))
    return messages


def _is_in_log_message(line: str) -> bool:
    return not line or line.startswith("    ") or bool(_LOG_FIELD.match(line))


def _mail_messages(lines: list[str]) -> list[range]:
    """Find, in each mail, what stands between its first line and its diff."""
    git_starts = [at for at, line in enumerate(lines) if _GIT_MAIL.match(line)]
    # A mail that was saved from a mail program has lost git's first line.
    starts = git_starts or [at for at, line in enumerate(lines) if line.startswith("Subject: ")]
    messages = []
    for start, end in pairwise([*starts, len(lines)]):
        mail = range(start + 1, end)
        diff_start = _diff_below_stat(lines, mail)
        if diff_start is None and git_starts:
            diff_start = _diff_without_stat(lines, mail)
        if diff_start is not None:
            messages.append(range(mail.start, diff_start))
    return messages


def _diff_below_stat(lines: list[str], mail: range) -> int | None:
    """Find the diff that follows the mail's last diffstat. An earlier diffstat is one that the message quotes."""
    for at in reversed(mail):
        if not (total := _STAT_TOTAL.match(lines[at])):
            continue
        below = at + 1
        while below < mail.stop and lines[below].startswith(_STAT_DETAIL):
            below += 1
        if below + 1 < mail.stop and not lines[below] and starts_file(lines, below + 1):
            _check_file_count(lines, range(below + 1, mail.stop), int(total[1]))
            return below + 1
    return None


def _check_file_count(lines: list[str], diff: range, stated: int) -> None:
    headers = [at for at in diff if lines[at].startswith("diff --git ")]
    # Git writes two headers for a file that becomes a link.
    count = len({lines[at] for at in headers})
    if count > stated:
        raise _message_or_diff(headers[0])
    # With its signature the mail is whole, and someone took files out on purpose.
    is_signed = any(lines[at].rstrip() == "--" for at in diff)
    if 0 < count < stated and not is_signed:
        raise Refusal(
            "cut off",
            f"the mail's diffstat counts {stated} files, but its diff has {count}. Send it again whole. If the others "
            "were left out on purpose, send only the diff.",
        )


def _diff_without_stat(lines: list[str], mail: range) -> int:
    """Find the diff of a mail that has no diffstat, or else the mail's end.

    Git puts an empty line above the diff, and none between its files.
    """
    headers = [at for at in mail if starts_file(lines, at)]
    if not headers or any(_COVER_LETTER.match(lines[at]) for at in mail[:5]):
        return mail.stop
    git_headers = [at for at in headers if lines[at].startswith("diff --git ")]
    openings = [at for at in git_headers or headers if lines[at - 1] in ("", "---")]
    if len(openings) != 1:
        raise _message_or_diff(headers[0])
    return openings[0]


def _message_or_diff(at: int) -> Refusal:
    return Refusal(
        "ambiguous",
        f"the diff at line {at + 1} of the patch may be part of a commit message. Send only the diff that is meant, "
        "or make the mail with its diffstat.",
    )
