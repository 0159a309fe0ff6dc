"""Runs code that nobody trusts, on Linux, with no namespaces and no need of root.

policy      what a process may read, write and use
lockdown    puts a process under a policy, for good; `syscalls` is its seccomp filter
nursery     the grader's end of `server`, which forks confined processes that start warm
"""

DEFENCES = {
    "landlock": "it sees only Python, the tools and its own folder",
    "seccomp": "it cannot reach the network, or start, signal or inspect a process",
    "user": "it runs as a user of its own, bound by file permissions",
    "rlimits": "the kernel caps its memory, its open files and the size of each",
}
