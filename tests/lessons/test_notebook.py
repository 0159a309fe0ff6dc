"""A notebook follows a student's edits, in a real kernel."""

import pytest

from bowdrill import skeleton

nbclient = pytest.importorskip("nbclient", reason="needs Jupyter: install the lab extra")
nbformat = pytest.importorskip("nbformat")


def test_cells_follow_edits_with_no_restart(tmp_path, monkeypatch):
    skeleton.write_tree(tmp_path, {"module0_operators/stable_functions.py"})
    monkeypatch.setenv("BOWDRILL_TREE", str(tmp_path))
    file = "module0_operators/arithmetic.py"

    def edit(text):
        return f"open({str(tmp_path / file)!r}, 'w', encoding='utf-8').write({text!r}); pass"

    use = "from module0_operators.stable_functions import softplus; print(softplus(1000.0))"
    sources = [
        "%reload_ext bowdrill.lessons.live",
        use,
        edit(skeleton.solution(file)),
        "print(softplus(1000.0))",
        "%reload_ext bowdrill.lessons.live",
        use,
        edit("def relu(x) return"),
        use,
        edit("def relu(x): return 7.0"),
        use,
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    # The kernel may send one print in several pieces.
    nbclient.NotebookClient(
        notebook, kernel_name="python3", allow_errors=True, coalesce_streams=True
    ).execute()
    stub, solved, again, broken, changed = (cell.outputs[0] for cell in notebook.cells[1::2])
    assert "needs the task arithmetic: `relu`" in stub.text
    assert notebook.cells[1].outputs == [stub] and stub.text.count("needs the task") == 1
    assert again == solved
    assert (solved.text, broken.ename, changed.text) == ("1000.0\n", "SyntaxError", "7.0\n")
