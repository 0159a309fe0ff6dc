"""Gives generated C the checks and the counts that the kernel checker gives a hand-written kernel.

The C logs every access, and the log is examined afterwards, as a whole. The rules are those of
`kernelcheck/memory.py` and `kernelcheck/hardware.py`.
"""

import ctypes
import hashlib
import linecache
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from bowdrill.hostgpu.compiler import HostKernel, compile_watched
from bowdrill.hostgpu.sites import ATOMIC, READ, WRITE, Sites
from bowdrill.kernelcheck.hardware import BANKS, SECTOR, WARP, WORD, Costs, table
from bowdrill.kernelcheck.report import Event, KernelFault, Line, Thread
from module2_tensors.given.geometry import span
from module3_fast.given.gpu_text import THREADS
from module3_fast.given.nest import Nest

NUMBERS = "site", "size", "block", "thread", "round", "is_outside"
ACCESS = np.dtype([("offset", "int64"), *((name, "int32") for name in NUMBERS)])
VERBS = {READ: "reads it", WRITE: "writes it", ATOMIC: "updates it atomically"}
ANYWHERE = 2**62


@dataclass
class Findings:
    lines: dict[Line, Costs]
    barriers: int  # That a block passes before its last access.
    shared_accesses: int  # Those of each thread, each of which may be wide.

    @property
    def costs(self) -> Costs:
        return sum(self.lines.values(), Costs())

    def report(self) -> str:
        return table(self.lines)


@cache
def _built(source: str) -> tuple[Sites, HostKernel, str]:
    file = f"<{hashlib.sha256(source.encode()).hexdigest()[:12]}>/kernel.c"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    sites = Sites(source)
    return sites, HostKernel(compile_watched(source, sites.rewritten)), file


def watch(source: str, nest: Nest, blocks: int, words: Sequence[int], step: int = 1) -> Findings:
    """Run every `step`th block of a nest's kernel. Raise KernelFault, or return what it costs."""
    sites, kernel, file = _built(source)
    limits = (ctypes.c_int64 * 64).in_dll(kernel.library, "array_bytes")
    for n, operand in enumerate(nest.operands):
        is_moved = nest.lookup and nest.lookup.moved == n
        limits[n] = ANYWHERE if is_moved else span(operand.layout) * operand.itemsize
    try:
        kernel((blocks, 1), THREADS, words, step)
        length = ctypes.c_int64.in_dll(kernel.library, "log_length").value
        address = ctypes.c_void_p.in_dll(kernel.library, "log_entries").value
        entries = np.frombuffer(ctypes.string_at(address or 0, length * ACCESS.itemsize), ACCESS)
    finally:
        kernel.library.forget_log()
    if not length:
        return Findings({}, 0, 0)
    log = Log(entries, sites, nest, file)
    log.require_within_bounds()
    log.require_no_races()
    return Findings(log.costs(), int(log.round.max()), int(log.is_shared.sum()))


def _groups(*columns: np.ndarray) -> np.ndarray:
    """Return a number for each row, from 0, that is equal for equal rows."""
    order = np.lexsort(columns)
    is_new = np.any([np.diff(column[order]) != 0 for column in columns], axis=0)
    numbers = np.zeros(len(order), int)
    numbers[order[1:]] = np.cumsum(is_new)
    return numbers


def _firsts(*columns: np.ndarray) -> np.ndarray:
    """Return the place of the first of each kind of row."""
    return np.unique(_groups(*columns), return_index=True)[1]


def _earlier_alike(groups: np.ndarray) -> np.ndarray:
    """Return how many rows of the same group come before each."""
    order, counts = np.argsort(groups, kind="stable"), np.zeros(len(groups), int)
    counts[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return counts


def _pieces(starts: np.ndarray, sizes: np.ndarray, unit: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut accesses into pieces of so many bytes. Return each piece's access, and its address."""
    owners = np.repeat(np.arange(len(starts)), -(-sizes // unit))
    return owners, starts[owners] + unit * _earlier_alike(owners)


class Log:
    """One launch's accesses, in the order in which they were made. Each attribute is a column."""

    def __init__(self, entries: np.ndarray, sites: Sites, nest: Nest, file: str) -> None:
        self.entries, self.sites, self.file = entries, sites, file
        self.site, self.size = entries["site"], entries["size"]
        self.block, self.thread, self.round = entries["block"], entries["thread"], entries["round"]
        arrays = [site.array for site in sites.found]
        bases = {f"p{n}": operand.address for n, operand in enumerate(nest.operands)}
        # Each shared array is given addresses of its own, below any that memory has.
        bases |= {name: -(n + 1) << 32 for n, name in enumerate(sites.shared)}
        self.address = np.array([bases[name] for name in arrays])[self.site] + entries["offset"]
        self.kind = np.array([site.kind for site in sites.found])[self.site]
        self.is_shared = self.address < 0
        self.is_seen_whole = np.array([name not in sites.escaped for name in arrays])[self.site]

    def _line(self, site: int) -> Line:
        return Line(self.file, self.sites.found[site].line)

    def _fault(self, kind: str, problem: str, *places: int, advice: str = "") -> KernelFault:
        events = []
        for n in places:
            thread = Thread((int(self.block[n]), 0, 0), (int(self.thread[n]), 0, 0))
            events.append(Event(n, thread, VERBS[self.kind[n]], self._line(self.site[n])))
        array, offset = self.sites.found[self.site[places[0]]].array, self.entries["offset"]
        address = f"byte {offset[places[0]]} of {array}"
        return KernelFault(kind, problem.format(address), *events, address=address, advice=advice)

    def require_within_bounds(self) -> None:
        for n in np.flatnonzero(self.entries["is_outside"])[:1]:
            raise self._fault("index", "{} is out of range", n)
        for n in np.flatnonzero(self.address % self.size)[:1]:
            advice = f"A GPU moves {self.size[n]} bytes at once only from a multiple of that."
            raise self._fault("index", "{} is not aligned", n, advice=advice)

    def require_no_races(self) -> None:
        owners, bytes_at = _pieces(self.address, self.size, int(self.size.min()))
        block, is_shared = self.block[owners], self.is_shared[owners]
        place = _groups(bytes_at, block * is_shared)  # Each block has its own shared memory.
        advice = "No __syncthreads() comes between the two, so either may happen first."
        meeting = _groups(place, block, self.round[owners])
        self._require_no_clash(owners, meeting, self.thread[owners], advice)
        advice = "Blocks run in any order, and no barrier spans them."
        self._require_no_clash(owners, place, block, advice)

        first = owners[_firsts(place)]
        is_junk = self.is_shared & self.is_seen_whole & (self.kind == READ)
        for n in first[is_junk[first]][:1]:
            advice = "Shared memory begins with whatever was there before."
            problem = "{} is read, but has not been written"
            raise self._fault("uninitialised", problem, n, advice=advice)

    def _require_no_clash(
        self, owners: np.ndarray, group: np.ndarray, who: np.ndarray, advice: str
    ) -> None:
        """Nothing orders the accesses of a group, unless `who` makes them is the same."""
        kind = self.kind[owners]
        has = [np.bincount(group, kind == each) > 0 for each in (READ, WRITE, ATOMIC)]
        are_several = np.bincount(group[_firsts(group, who)]) > 1
        for bad in np.flatnonzero(are_several & (has[WRITE] | has[READ] & has[ATOMIC]))[:1]:
            members = np.flatnonzero(group == bad)
            for one in members[kind[members] != READ]:
                differs = (kind[members] != kind[one]) | (kind[one] == WRITE)
                for other in members[differs & (who[members] != who[one])][:1]:
                    pair = sorted(owners[[one, other]])
                    raise self._fault("race", "two threads race on {}", *pair, advice=advice)

    def _is_stalled(self) -> np.ndarray:
        """Return which accesses store to shared memory straight after a global read."""
        kept = np.flatnonzero(self.is_shared | (self.kind == READ))
        kept = kept[np.lexsort((self.thread[kept], self.block[kept]))]
        before, after = kept[:-1], kept[1:]
        is_stalled = np.zeros(len(self.kind), bool)
        is_stalled[after] = self.is_shared[after] & (self.kind[after] == WRITE)
        is_stalled[after] &= ~self.is_shared[before] & (self.thread[before] == self.thread[after])
        return is_stalled

    def costs(self) -> dict[Line, Costs]:
        turn = self.block, self.round, self.site
        visit = _earlier_alike(_groups(*turn, self.thread))
        request = _groups(*turn, self.thread // WARP, visit)
        first = _firsts(request)
        site, size, is_global = self.site[first], self.size[first], ~self.is_shared[first]

        def distinct(requests: np.ndarray, values: np.ndarray) -> np.ndarray:
            return np.bincount(requests[_firsts(requests, values)])

        owners, bytes_at = _pieces(self.address, self.size, WORD)
        kept = _firsts(request[owners], bytes_at // WORD)
        asker, bank = request[owners][kept], bytes_at[kept] // WORD % BANKS
        turns = np.bincount(asker * BANKS + bank, minlength=len(first) * BANKS).reshape(-1, BANKS)
        by_request = {
            "requests": is_global,
            "transactions": is_global * distinct(request, self.address // SECTOR),
            "fewest_transactions": is_global * -(-distinct(request, self.address) * size // SECTOR),
            "conflicts": ~is_global * (turns.max(1) - -(-turns.sum(1) // BANKS)),
            "stalls": np.bincount(request, self._is_stalled()) > 0,
            "divergences": np.bincount(request) < WARP,
        }
        by_site = {name: np.bincount(site, counts) for name, counts in by_request.items()}
        lines: dict[Line, Costs] = {}
        for n in np.unique(site):
            costs = lines.setdefault(self._line(n), Costs())
            for name in by_site:
                combine = max if name == "divergences" else sum  # That counts runs of a line.
                setattr(costs, name, combine([getattr(costs, name), int(by_site[name][n])]))
        return lines
