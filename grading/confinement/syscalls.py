"""The seccomp filter: a list of the system calls that computing needs. All others fail.

It also closes what early versions of Landlock leave open: sockets, signals, truncation, and a
file's mode, owner and times.
"""

import errno
import os
import signal

ALLOWED = """
    read readv pread64 write writev pwrite64 lseek close close_range dup dup2 dup3 pipe pipe2
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 getdents64
    readlink readlinkat getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename renameat
    renameat2 ftruncate fsync fdatasync fadvise64 sendfile
    brk mmap munmap mremap mprotect madvise msync mincore membarrier
    futex set_robust_list set_tid_address rseq arch_prctl sched_yield sched_getaffinity getcpu
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend sigaltstack restart_syscall pause
    alarm setitimer getitimer nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday
    time times getrusage getrlimit getrandom uname sysinfo exit exit_group
    getpid getppid gettid getpgrp getuid geteuid getgid getegid getresuid getresgid getgroups
"""
FOR_PROGRAMS = "fork vfork execve wait4 waitid umask flock preadv pwritev copy_file_range"
# These say "not permitted", which is clearer. The rest say "no such call", so that libc falls back.
REFUSED = "socket socketpair ptrace chmod fchmod fchmodat symlink symlinkat link linkat truncate"

CLONE_THREAD = 0x10000
CLONE_NEW_NAMESPACES = 0x7E020000
FIONCLEX, FIOCLEX = 0x5450, 0x5451
DESCRIPTOR_COMMANDS = (0, 1, 2, 3, 4, 1030)  # fcntl's DUPFD, GETFD to SETFL, and DUPFD_CLOEXEC


def restrict(programs: bool) -> None:
    import pyseccomp as seccomp
    from pyseccomp import ALLOW, EQ, MASKED_EQ, Arg

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.ENOSYS))
    refuse = seccomp.ERRNO(errno.EPERM)

    def add(action: int, names: str, *conditions: Arg) -> None:
        for name in names.split():
            if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:  # this machine has it
                rules.add_rule(action, name, *conditions)

    add(ALLOW, ALLOWED)
    add(refuse, REFUSED)
    if programs:
        add(ALLOW, FOR_PROGRAMS)
        add(ALLOW, "clone", Arg(0, MASKED_EQ, CLONE_NEW_NAMESPACES, 0))
    else:
        add(ALLOW, "clone", Arg(0, MASKED_EQ, CLONE_THREAD, CLONE_THREAD))
        add(refuse, "clone", Arg(0, MASKED_EQ, CLONE_THREAD, 0))
        add(refuse, "fork vfork execve")
    for name, flags in (("open", 1), ("openat", 2)):  # truncating must count as writing
        add(ALLOW, name, Arg(flags, MASKED_EQ, os.O_TRUNC, 0))
        for mode in (os.O_WRONLY, os.O_RDWR):
            add(ALLOW, name, Arg(flags, MASKED_EQ, os.O_ACCMODE, mode))
    # A crash raises its signal again. SIGKILL is left out: it would pass for the machine's doing.
    for number in (signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV):
        add(ALLOW, "tgkill", Arg(0, EQ, os.getpid()), Arg(2, EQ, number))
        add(ALLOW, "kill", Arg(0, EQ, os.getpid()), Arg(1, EQ, number))
    for command in DESCRIPTOR_COMMANDS:
        add(ALLOW, "fcntl", Arg(1, EQ, command))
    for command in (FIONCLEX, FIOCLEX):
        add(ALLOW, "ioctl", Arg(1, EQ, command))
    add(ALLOW, "prlimit64", Arg(0, EQ, 0))
    rules.load()
