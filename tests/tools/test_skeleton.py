import pytest

from bowdrill.course import manifest, skeleton, stripping
from bowdrill.course.tree import Tree
from bowdrill.errors import UsageError

SOURCE = '''\
def outer(x):
    """A `# SOLUTION` in a string is no marker."""

    def inner(y):
        kept = 1
        # SOLUTION
        return y + kept
        # A closing remark.

    return inner


class Box:
    def get(self):
        # SOLUTION
        def helper():
            # SOLUTION
            return 1

        return helper()
'''

SKELETON = '''\
def outer(x):
    """A `# SOLUTION` in a string is no marker."""

    def inner(y):
        kept = 1
        raise NotImplementedError("inner")

    return inner


class Box:
    def get(self):
        raise NotImplementedError("get")
'''


def test_the_rest_of_the_innermost_function_goes():
    assert stripping.strip_solutions(SOURCE) == SKELETON


@pytest.mark.parametrize("source", ["x = 1\n# SOLUTION\n", "def f():\n    return 1  # SOLUTION\n"])
def test_a_misplaced_marker_is_refused(source):
    with pytest.raises(UsageError, match=r"a\.py:\d"):
        stripping.strip_solutions(source, "a.py")


@pytest.mark.parametrize(
    ("text", "untouched"),
    [
        (SKELETON, True),
        ("\ufeff# my notes\n" + SKELETON.replace("\n", "\r\n"), True),
        (SKELETON + "def helper():\n    return 1\n", True),
        (SKELETON.replace('raise NotImplementedError("get")', "return 1"), False),
        (SKELETON.replace("kept = 1", "kept = 2"), False),
        (SKELETON + "Box.get = lambda self: 1\n", False),
        (SKELETON + "from mine import Box\n", False),
        (SKELETON + "from mine import *\n", False),
        ("from mine import *\n" + SKELETON, True),
        (SKELETON + "if True:\n    class Box: pass\n", False),
        (SKELETON + "(", False),
        (SOURCE, False),
    ],
)
def test_only_a_change_to_a_stub_starts_a_task(tmp_path, monkeypatch, text, untouched):
    task = next(iter(manifest.load().values()))
    monkeypatch.setattr(skeleton, "pristine", lambda file: SKELETON)
    skeleton.write(tmp_path, task.file, text)
    assert skeleton.is_untouched(task, Tree(tmp_path)) == untouched


def test_build_follows_the_reference_and_never_overwrites_work(toy):
    file = "module0_operators/double.py"
    stub, solution = toy.project / file, toy.project / "solutions" / file
    extra = toy.project / "solutions/module0_operators/extra.py"
    extra.write_text("")
    assert toy.run("build", "--check").returncode == 1
    assert toy.run("build").returncode == toy.run("build", "--check").returncode == 0
    assert "x + x" not in stub.read_text()

    extra.unlink()
    solution.write_text(solution.read_text().replace("Return", "Give"))
    assert file in toy.run("build", "--check").stdout
    assert toy.run("build").returncode == 0
    assert "Give" in stub.read_text() and not stub.with_name("extra.py").exists()

    stub.write_text("my work")
    done = toy.run("build")
    assert done.returncode == 2 and file in done.stderr and stub.read_text() == "my work"


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("version = 1", "version = 2", "version = 1"),
        ("needs = ['double']", "needs = ['octuple']", "not listed before it"),
        ('name = "negate"', 'name = "double"', "listed twice"),
        ("points = 1\n", "pionts = 1\n", "pionts"),
    ],
)
def test_a_bad_manifest_is_explained(toy, old, new, reason):
    file = toy.project / "bowdrill/course.toml"
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(UsageError, match=reason):
        manifest.load(file)
