"""Finds where a kernel's C touches global or shared memory, and has each such place log itself.

An access is a subscript of an operand or of a `__shared__` array, perhaps inside `AS(Type, ...)`.
One that goes through a pointer or a macro of the kernel's own is not seen.
"""

import re
from typing import NamedTuple

READ, WRITE, ATOMIC = range(3)
DECLARATION = r"__shared__[^;]*;"
OPENERS, CLOSERS = "[(", "])"


class Site(NamedTuple):
    array: str
    kind: int
    line: int


class Sites:
    """`rewritten` is the source with the same line numbers, and `found` has its sites in order."""

    def __init__(self, source: str) -> None:
        self.source, self.found = source, list[Site]()
        declarations = " ".join(re.findall(DECLARATION, source))
        self.shared = list(dict.fromkeys(re.findall(r"(\w+)\s*\[", declarations)))
        names = "|".join([r"p\d+", *self.shared])
        self._pattern = re.compile(
            rf"{DECLARATION}|//.*|(?P<cast>\bAS\(\s*\w+,\s*)?\b(?P<array>{names})\b\s*(?P<index>\[)?"
        )
        self.escaped: set[str] = set()  # The arrays that may be touched in ways that are not seen.
        body = source.index("{", re.search(r"\bkernel\(", source).end())  # type: ignore[union-attr]
        self.rewritten = source[:body] + self._rewrite(body, len(source))

    def _rewrite(self, start: int, stop: int) -> str:
        source, pieces = self.source, []
        while match := self._pattern.search(source, start, stop):
            array, begin, end = match["array"], match.start(), match.end()
            pieces.append(source[start:begin])
            if array and match["index"]:
                end = self._end_of(begin + 2 if match["cast"] else end - 1)
                text = match[0] + self._rewrite(match.end(), end)
                pieces.append(self._watched(array, text, begin, end))
            else:
                self.escaped.update(filter(None, [array]))
                pieces.append(match[0])
            start = end
        return "".join(pieces) + source[start:stop]

    def _end_of(self, opening: int) -> int:
        """Return the place just after a bracket's partner, and any subscripts that follow."""
        depth = 0
        for place in range(opening, len(self.source)):
            letter = self.source[place]
            depth += (letter in OPENERS) - (letter in CLOSERS)
            if depth == 0 and not self.source.startswith("][", place):
                return place + 1
        return len(self.source)

    def _watched(self, array: str, text: str, begin: int, end: int) -> str:
        before, after = self.source[:begin].rpartition("\n")[2], self.source[end:]
        if re.search(r"\b(add_\w+|atomicAdd)\(\s*&\s*$", before):
            kinds = [ATOMIC]
        elif re.search(r"(?<!&)&\s*$|#define", before):
            self.escaped.add(array)
            return text
        elif re.match(r"\s*=(?!=)", after):
            kinds = [WRITE]
        else:
            kinds = [READ, WRITE] if re.match(r"\s*[-+*/|&^]=", after) else [READ]
        size = f"sizeof {array}" if array in self.shared else f"array_bytes[{array[1:]}]"
        for kind in kinds:
            text = f"WATCHED({len(self.found)}, {text}, {array}, {size})"
            self.found.append(Site(array, kind, self.source.count("\n", 0, begin) + 1))
        return text
