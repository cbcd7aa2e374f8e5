"""The seccomp filter, which lets every call pass at full speed but those that the tracer must see."""

import ctypes
import errno
import struct

from scouthost_observe.calls import ARCHITECTURES, CALLS, IO_URING_SETUP, Machine

FOREIGN_CALL = 0xFFFF
"""What the tracer is told, in place of a position in `CALLS`, of a call by a 32-bit program."""

_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_SET, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _TRACE, _FAIL = 0x7FFF0000, 0x7FF00000, 0x00050000
# Offsets in the kernel's `struct seccomp_data`.
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_X32_CALL = 0x40000000
_AT_EMPTY_PATH = 0x1000
_SET_SECCOMP, _SET_NO_NEW_PRIVS, _FILTER_MODE = 22, 38, 2


def build_filter(machine: Machine) -> bytes:
    """Return the classic BPF program. Each instruction is its code, how many to skip if true and if false, a value."""
    program = [
        (_LOAD, 0, 0, _ARCHITECTURE),
        (_JUMP_IF_EQUAL, 0, 2, ARCHITECTURES[machine]),
        (_LOAD, 0, 0, _NUMBER),
        (_JUMP_IF_SET, 0, 1, _X32_CALL),
        (_RETURN, 0, 0, _TRACE | FOREIGN_CALL),
        # io_uring opens files without any further call. Programs fall back when told that there is none.
        (_JUMP_IF_EQUAL, 0, 1, IO_URING_SETUP),
        (_RETURN, 0, 0, _FAIL | errno.ENOSYS),
    ]
    for position, call in enumerate(CALLS):
        if (number := call.number_on(machine)) is None:
            continue
        answer = [(_RETURN, 0, 0, _TRACE | position)]
        if call.at_flags is not None:
            flags = (_LOAD, 0, 0, _ARGUMENTS + 8 * call.at_flags)
            answer = [flags, (_JUMP_IF_SET, 0, 1, _AT_EMPTY_PATH), (_RETURN, 0, 0, _ALLOW), *answer]
        program += [(_JUMP_IF_EQUAL, 0, len(answer), number), *answer]
    program.append((_RETURN, 0, 0, _ALLOW))
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in program)


def install_filter(machine: Machine) -> bool:
    """Filter this process and its descendants for good. Without a tracer attached, the chosen calls would all fail."""
    code = build_filter(machine)
    instructions = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(instructions))
    prctl = ctypes.CDLL(None).prctl
    prctl.argtypes = [ctypes.c_int, ctypes.c_ulong, ctypes.c_char_p, ctypes.c_ulong, ctypes.c_ulong]
    return bool(prctl(_SET_NO_NEW_PRIVS, 1, None, 0, 0) == 0 and prctl(_SET_SECCOMP, _FILTER_MODE, program, 0, 0) == 0)
