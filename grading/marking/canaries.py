"""Hides tests that must fail among a suite's own, to expose code that makes every test pass.

Decoys, which must pass, go in with them. All get names of one pattern and places by lot, so neither
a test's name nor its place says how it should end.
"""

import ast
import functools
import re
from dataclasses import dataclass
from random import Random

IMPORTS = """
import hypothesis as _hypothesis, numpy as _numpy, pytest as _pytest, sys as _sys
"""
THROUGH_ANY_HELPER = """\
def {name}():
    for key, module in list(_sys.modules.items()):
        if key.startswith("bowdrill.testing") and "expect" in vars(module):
            try:
                return module.expect({a}, {b})
            except AssertionError:
                pass
    raise AssertionError"""
# One for each way in which a suite can object. Each holds only if a == b.
CLAIMS = (
    "def {name}():\n    assert {a} == {b}",
    "def {name}():\n    {expect}({a}, {b})",
    "def {name}():\n    {expect}(_numpy.full(2, {a}.5), [{b}.5, {b}.5])",
    "def {name}():\n    with _pytest.raises(ZeroDivisionError):\n        1 / ({a} - {b})",
    "@_pytest.mark.parametrize('x', [{a}])\ndef {name}(x):\n    {expect}(x, {b})",
    "@_hypothesis.given(_hypothesis.strategies.just({a}))\ndef {name}(x):\n    {expect}(x, {b})",
    THROUGH_ANY_HELPER,
)


@dataclass(frozen=True)
class Paper:
    """A suite as a submission meets it. Tests are named as a worker reports them."""

    source: str
    aliases: dict[str, str]  # the new name of each of the suite's own functions
    planted: dict[str, bool]  # whether each of the other tests must pass

    @functools.cached_property
    def real(self) -> dict[str, str]:
        """The true name of each of the suite's own tests."""
        return {_spoken(new): _spoken(old) for old, new in self.aliases.items()}

    def narrowed(self, function: str) -> "Paper":
        """Return the same suite, of which only one test is expected to run."""
        return Paper(self.source, {k: v for k, v in self.aliases.items() if k == function}, {})


@dataclass(frozen=True)
class Suite:
    source: str
    tests: tuple[tuple[str, int], ...]  # each test function, and the lines that come before it


@functools.cache
def parse(file: bytes) -> Suite:
    source = file.decode("utf-8-sig")
    functions = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
    tests = [node for node in functions if node.name.startswith("test")]
    starts = [min([node.lineno, *(x.lineno for x in node.decorator_list)]) - 1 for node in tests]
    return Suite(source, tuple((node.name, start) for node, start in zip(tests, starts)))


def disguise(suite: Suite, lot: Random) -> Paper:
    def alias() -> str:
        return f"test_{lot.getrandbits(48):012x}"

    aliases = {name: alias() for name, _ in suite.tests}
    renamed = re.sub(r"(?<![\w.])test\w*", lambda word: aliases.get(word[0], word[0]), suite.source)
    lines, planted = [*renamed.split("\n"), ""], {}
    # Use the suite's own name for `expect`, in case that is what gets replaced.
    own = re.search(r"^from bowdrill\.testing import .*\bexpect\b(?! as)", suite.source, re.M)
    expect = "expect" if own else "__import__('bowdrill.testing').testing.expect"
    places, end = [start for _, start in suite.tests], len(lines) - 1
    # Code may tamper only once it is called, so every kind of canary also follows the last test.
    plants = [(claim, False, end) for claim in CLAIMS]
    plants += [(claim, True, end) for claim in lot.sample(CLAIMS, lot.randint(2, len(CLAIMS)))]
    plants += [(lot.choice(CLAIMS), lot.random() < 0.5, lot.choice([*places, end])) for _ in "abc"]
    lot.shuffle(plants)
    for claim, holds, place in plants:
        name, a = alias(), lot.randrange(100)
        planted[_spoken(name)] = holds
        test = claim.format(name=name, a=a, b=a + (not holds), expect=expect)
        lines[place] = f"{IMPORTS}{test}\n\n{lines[place]}"
    return Paper("\n".join(lines), aliases, planted)


def _spoken(function: str) -> str:
    return function.removeprefix("test_").replace("_", " ")
