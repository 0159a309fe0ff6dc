"""The ways in which students really write code get the true verdict, on the real course."""

import os
import re
import subprocess
import sys
import textwrap

import pytest

from bowdrill import paths
from bowdrill.checking.supervisor import Settings, Supervisor
from bowdrill.course import manifest, skeleton
from bowdrill.course.stubs import stubs
from bowdrill.course.tree import Tree
from module3_fast.given import written

TASKS = manifest.load()
RECURSIVE = """
from bowdrill.course import tree
tree.activate()
from module3_fast.given.compiling import compiled

def total(n):
    return 0 if n == 0 else n + total(n - 1)

print(compiled(lambda n: total(n))(3))
"""


class Workspace:
    """Every task is solved, until it is written otherwise."""

    def __init__(self, root):
        self.root = root.resolve()
        skeleton.write_tree(self.root, {task.file for task in TASKS.values()})

    def write(self, name, *bodies, below=""):
        """Replace a task's first solutions. In each body, `...` stands for the solution."""
        source = skeleton.solution(TASKS[name].file)
        for body in bodies:
            found = re.search(r"^( +)# SOLUTION\n((?:\1.*\n)+)", source, re.MULTILINE)
            body = textwrap.dedent(body).replace("...", textwrap.dedent(found[2]))
            source = source.replace(found[0], textwrap.indent(f"{body.strip()}\n", found[1]))
        skeleton.write(self.root, TASKS[name].file, f"{source}\n{textwrap.dedent(below)}\n")

    def check(self, name):
        supervisor = Supervisor(Tree(self.root), Settings(examples=5))
        try:
            return supervisor.run(TASKS[name], paths.PROJECT / TASKS[name].suite)
        finally:
            supervisor.close()

    def python(self, *words, typed="", **variables):
        variables = os.environ | variables | {"BOWDRILL_TREE": str(self.root)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        command = [sys.executable, "-P", *words]
        return subprocess.run(command, env=variables, input=typed, **pipes).stdout


@pytest.fixture
def work(tmp_path):
    return Workspace(tmp_path)


def test_vectors_in_a_list_with_helpers_a_print_and_a_breakpoint(work):
    helpers = """
        from module3_fast.given.vector import fma, splat

        def step(total, left, at, b):
            return fma(splat(left, at), b, total)

        def size(table):
            return table.size
    """
    tile = """
        breakpoint()
        print(tile)
        totals = [load(tile, i * step) for i in range(6)]
        for k in range(mine.size(inner)):
            b = load(panel, at=k * WIDTH)
            for i in range(6):
                totals[i] = mine.step(totals[i], left, rows[i] + inner[k], b=b)
        for i in range(6):
            store(tile, i * step, vector=totals[i])
    """
    skeleton.write(work.root, "module3_fast/mine.py", textwrap.dedent(helpers))
    work.write("register-tile", "...", tile, below="from module3_fast import mine")
    for _ in "compiled", "from the cache":
        result = work.check("register-tile")
        assert result.status == "passed", result.message


def test_a_helper_that_calls_itself_works_in_a_later_process_too(work):
    (work.root / "script.py").write_text(RECURSIVE)
    for _ in range(2):
        assert work.python(work.root / "script.py", BOWDRILL_CACHE=str(work.root)) == "6\n"


def test_a_device_function_may_be_reached_through_a_module(work):
    helpers = (
        "import numba.cuda\n@numba.cuda.jit(device=True)\ndef grid(): return numba.cuda.grid(1)"
    )
    skeleton.write(work.root, "module3_fast/mine.py", helpers)
    work.write("cuda-map", "...", "mine.grid()\n...", below="from module3_fast import mine")
    result = work.check("cuda-map")
    assert result.status == "passed", result.message


@pytest.mark.parametrize(
    ("name", "line", "reason"),
    [
        (
            "register-tile",
            "import math",
            r"cannot `import`(.|\n)*register_tile.py:30\s+import math",
        ),
        ("cuda-map", "from numba import cuda", "a GPU cannot `import`, as cuda_map.py:35 does"),
        ("stable-functions", "assert x != 5", r"line 24\): a kernel raises no exceptions"),
    ],
)
def test_what_cannot_be_compiled_is_refused_with_the_reason_and_its_line(work, name, line, reason):
    work.write(name, f"{line}\n...")
    assert re.search(reason, " ".join(work.check(name).message.split()))


def test_a_crash_that_plain_python_does_not_repeat_blames_no_line(work):
    work.write("merge-axes", "import os\nos.environ.get('NUMBA_DISABLE_JIT') or os.abort()\n...")
    said = " ".join(work.check("merge-axes").message.split())
    assert "the crash is in compiled code" in said
    assert "your line" not in said and "outside its buffer" not in said


@pytest.mark.parametrize("route", [{"NUMBA_DISABLE_JIT": "1"}, {"BOWDRILL_BACKEND": "python"}])
def test_a_kernel_stops_at_a_breakpoint(work, route):
    work.write("cpu-reduce", "breakpoint()\n...")
    words = "-m", "bowdrill", "test", "cpu-reduce", "--pdb", "--", "-k", "integers"
    said = work.python(*words, typed="p np.int64(width) + 1000\ncontinue\n", **route)
    assert "np.int64(1003)" in said and "1 passed" in said


STUB = 'raise NotImplementedError("kernel")'
HELPER = "def helper():\n    raise NotImplementedError{}"
COPY = f"def old(operator):\n    def kernel():\n        {STUB}\n    return kernel"


@pytest.mark.parametrize(
    ("body", "below", "is_written"),
    [
        ("...", HELPER.format(""), True),
        ("...", HELPER.format('("helper")'), True),
        ("...", COPY, True),
        (f"...\nreturn\n{STUB}", "", True),
        (f"if width < 0:\n    {STUB}\n...", "", True),
        (STUB, "from module3_fast.mine import reduce_kernel", True),
        (STUB, "def reduce_kernel(operator): return print", True),
        (STUB, "", False),
        (STUB.replace('"', "'"), "def helper(): return 1", False),
        (f"if width == 0:\n    return\n{STUB}", "", False),
    ],
)
def test_the_framework_and_the_tools_agree_on_what_is_a_stub(
    work, monkeypatch, body, below, is_written
):
    work.write("cpu-reduce", body, below=below)
    monkeypatch.setattr("module3_fast.__path__", [str(work.root / "module3_fast")])
    monkeypatch.delitem(sys.modules, "module3_fast.cpu_reduce", raising=False)
    assert written.is_written.__wrapped__("cpu_reduce") == is_written
    assert (skeleton.unwritten(TASKS["cpu-reduce"], work.root) == []) == is_written


def test_the_back_ends_know_what_each_task_asks_for():
    files = {name: f"module3_fast/{name}.py" for name in written.ASKED_FOR}
    asked = {name: set(stubs(skeleton.pristine(file))) for name, file in files.items()}
    assert asked == written.ASKED_FOR


def test_an_unused_helper_leaves_the_compiled_back_end_in_use(work):
    work.write("cpu-reduce", below=HELPER.format('("helper")'))
    ask = "import bowdrill as t, module2_tensors.given.devices as d; print(d.backend_for('cpu'))"
    assert "NumbaBackend" in work.python("-c", f"import bowdrill; bowdrill.ones; {ask}")


def test_only_a_tasks_own_stub_is_said_to_be_unwritten(work):
    script = work.root / "script.py"
    script.write_text("from module0_operators.arithmetic import *\nsub(1, 2)\n")
    work.write("arithmetic", 'raise NotImplementedError("sub")')
    assert "needs sub in module0_operators/" in work.python("-m", "bowdrill", "run", script)
    work.write("arithmetic", "helper()", below=HELPER.format('("helper")'))
    said = work.python("-m", "bowdrill", "run", script)
    assert said.endswith("NotImplementedError: helper\n") and "still to do" not in said
