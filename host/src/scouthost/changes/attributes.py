"""What a file has besides its content and mode: its owner, its group, and extended attributes, which include ACLs.

A change makes each file anew in the journal's folder and renames it into place, so none of these come by themselves.
"""

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_ACL = "system.posix_acl_access"
_DEFAULT_ACL = "system.posix_acl_default"
# These vouch for one content, and the kernel itself drops or renews them when a file is written.
_TIED_TO_CONTENT = ("security.capability", "security.ima", "security.evm")
_NOT_POSSIBLE = (errno.EPERM, errno.EACCES, errno.ENOTSUP, errno.EINVAL, errno.ENODATA)


def copy_attributes(source: Path, target: Path) -> None:
    """Give the target the source's owner, group and extended attributes, as far as this user may, but not its mode."""
    status = os.stat(source)
    # One at a time, because a user who may not give a file away may still set its group.
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with _where_possible():
            os.chown(target, owner, group)
    _set_attributes(target, _attributes_of(source))


def inherit_attributes(folder: Path, target: Path) -> None:
    """Give the target the group and the ACL that a file made in the folder would get."""
    if (status := os.stat(folder)).st_mode & stat.S_ISGID:
        with _where_possible():
            os.chown(target, -1, status.st_gid)
    default = _attributes_of(folder).get(_DEFAULT_ACL)
    _set_attributes(target, {_ACL: default} if default else {})
    if default:
        os.chmod(target, os.stat(target).st_mode & 0o666)  # a new file is not executable, whatever the default allows


def _attributes_of(path: Path) -> dict[str, bytes]:
    attributes: dict[str, bytes] = {}
    if sys.platform == "linux":
        with _where_possible():
            for name in os.listxattr(path):
                if name not in _TIED_TO_CONTENT:
                    with _where_possible():
                        attributes[name] = os.getxattr(path, name)
    return attributes


def _set_attributes(path: Path, attributes: dict[str, bytes]) -> None:
    if sys.platform == "linux":
        for inherited in (_ACL, _DEFAULT_ACL):  # from the journal's folder
            with _where_possible():
                os.removexattr(path, inherited)
        # The ACL comes last, since it may take away the write permission that setting the others needs.
        for name in sorted(attributes, key=lambda name: name == _ACL):
            with _where_possible():
                os.setxattr(path, name, attributes[name])


@contextmanager
def _where_possible() -> Iterator[None]:
    """Pass over what the user may not do or the file system does not have, but not over a full disk."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NOT_POSSIBLE:
            raise
