"""Puts this process under a policy. There is no way back, and it must have only one thread."""

import ctypes
import os
import resource
import signal
from pathlib import Path

from grading.confinement import syscalls
from grading.confinement.policy import Policy

MOST_TASKS = 64  # processes and threads together
MOST_OPEN_FILES = 128
UNTOUCHED_MB = 512  # address space that libraries and stacks reserve, and never use

PR_SET_PDEATHSIG, PR_SET_SECUREBITS, PR_SET_NO_NEW_PRIVS, PR_CAP_AMBIENT = 1, 28, 38, 47
SECBIT_NO_SETUID_FIXUP, PR_CAP_AMBIENT_RAISE = 4, 2
CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH = 1, 2
CAPABILITY_VERSION = 0x20080522

libc = ctypes.CDLL(None, use_errno=True)


def enter(policy: Policy) -> None:
    os.umask(0o077)
    _prctl(PR_SET_NO_NEW_PRIVS, 1)
    if "rlimits" in policy.defences:
        _set_limits(policy)
    if "landlock" in policy.defences:
        _hide_files(policy)
    if "user" in policy.defences:
        _become(policy.user, past_permissions="landlock" in policy.defences)
    elif os.geteuid() == 0:
        _keep_only(None)
    _prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # only now, since a change of user would undo it
    if "seccomp" in policy.defences:
        syscalls.restrict(policy.programs)


def _set_limits(policy: Policy) -> None:
    # The limit on tasks counts all of a user's. If we share one, allow for the whole machine's.
    tasks = MOST_TASKS
    if "user" not in policy.defences:
        tasks = 4 * MOST_TASKS + int(Path("/proc/loadavg").read_text().split()[3].split("/")[1])
    limits = {
        resource.RLIMIT_AS: (policy.memory_mb + UNTOUCHED_MB) * 2**20,
        resource.RLIMIT_FSIZE: policy.file_mb * 2**20,
        resource.RLIMIT_NOFILE: MOST_OPEN_FILES,
        resource.RLIMIT_NPROC: tasks,
        resource.RLIMIT_CORE: 0,
    }
    for kind, wanted in limits.items():
        hard = resource.getrlimit(kind)[1]
        value = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(kind, (value, value))


def _hide_files(policy: Policy) -> None:
    from landlock import FSAccess as Access
    from landlock import Ruleset

    ctypes.set_errno(0)  # the library takes any errno for a failure, even an old one
    rules = Ruleset()
    read = Access.READ_FILE | Access.EXECUTE
    special = Access.MAKE_CHAR | Access.MAKE_BLOCK | Access.MAKE_SOCK | Access.MAKE_FIFO
    rules.allow(*filter(os.path.exists, policy.readable), rules=read)
    rules.allow(*filter(os.path.isdir, policy.listable), rules=Access.READ_DIR)
    rules.allow(*policy.writable, rules=Access.all() & ~special & ~Access.MAKE_SYM)
    rules.allow(os.devnull, rules=Access.READ_FILE | Access.WRITE_FILE)
    rules.apply()


def _become(user: int, past_permissions: bool) -> None:
    """Stop being root, whom the limit on tasks does not bind.

    Python may lie in root's home. Where Landlock decides what is seen, keep the right to pass.
    """
    kept = None
    if past_permissions:
        _prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP)
        permitted = _capabilities(libc.capget)[1]
        kept = CAP_DAC_READ_SEARCH if permitted >> CAP_DAC_READ_SEARCH & 1 else CAP_DAC_OVERRIDE
    os.setgroups([])
    os.setresgid(user, user, user)
    os.setresuid(user, user, user)
    _keep_only(kept)


def _keep_only(capability: int | None) -> None:
    mask = 0 if capability is None else 1 << capability
    _capabilities(libc.capset, mask, mask, mask)  # effective, permitted and inheritable
    if capability is not None:
        _prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability)  # a compiler needs it too


def _capabilities(call: "ctypes._FuncPointer", *masks: int) -> list[int]:
    sets = (ctypes.c_uint32 * 6)(*masks)
    _succeed(call((ctypes.c_uint32 * 2)(CAPABILITY_VERSION, 0), sets))
    return list(sets)


def _prctl(option: int, first: int, second: int = 0) -> None:
    _succeed(libc.prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0))))


def _succeed(status: int) -> None:
    if status:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
