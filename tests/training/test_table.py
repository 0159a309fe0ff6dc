import pytest

from bowdrill.datasets import table
from bowdrill.errors import UsageError

POINTS = [[n / 4 - 1, 1000.5 + n] for n in range(12)]
PLAIN = "".join(f"{x},{y},{'cat' if n % 3 else 'dog'}\n" for n, (x, y) in enumerate(POINTS))


def read(tmp_path, text):
    (file := tmp_path / "points.csv").write_bytes(text.encode())
    return table.read(file)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeffx,y,label\r\n" + PLAIN.replace("\n", "\r\n"),
        "Pets, weighed in 2026\n\nx,y,label\n" + PLAIN.replace("\n", "\n,,\n"),
        "# 2 columns, 12 rows\n" + PLAIN.replace(",", " , ").replace("cat", '"Cat"', 1),
        PLAIN.replace(",", "\t").replace("-", "\N{MINUS SIGN}"),
        "x;y;label\n" + PLAIN.replace(",", ";").replace(".", ","),
        "".join(f",{line},\n" for line in PLAIN.split()),
        ",x,y,label\n" + "".join(f"{n},{line}\n" for n, line in enumerate(PLAIN.split())),
    ],
)
def test_the_usual_spellings_give_the_same_table(tmp_path, text):
    points, labels, classes = read(tmp_path, text)
    assert (points.tolist(), labels.tolist()) == (POINTS, [1, 0, 0] * 4)
    assert classes == ["cat", "dog"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of numbers"),
        (PLAIN.replace("-1.0", "n/a"), "line 1: 'n/a' is not a plain number"),
        (PLAIN.replace("-0.75", "#DIV/0!"), "line 2: '#DIV/0!'"),
        (PLAIN.replace("-0.75", "1e999"), "line 2: '1e999'"),
        (PLAIN.replace("-0.75", ""), "line 2: ''"),
        (PLAIN.replace(",", ";").replace("1001.5", "1,001"), "line 2: '1,001'"),
        (PLAIN + "1,2\n", "line 13: the class is missing"),
        ("0,1,2\n" + PLAIN, "line 1: no other row has the class '2'"),
        (PLAIN.replace("dog", "cat"), "12 rows and 1 classes"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, text)
