import csv

import pandas as pd
from nbconvert.filters import markdown2html

from pricerec_core.export import csv_text, markdown_text, write_latex


def test_text_in_csv_is_never_a_formula():
    table = pd.DataFrame(
        {"=head": ["=1+1", "@x", "-A1", "-5", "007"], "n": -1.5}, pd.CategoricalIndex(["+x"] * 5, name="id")
    )
    rows = list(csv.reader(csv_text(table).splitlines()))
    assert rows[:2] == [["id", "'=head", "n"], ["'+x", "'=1+1", "-1.5"]]
    assert [row[1] for row in rows[2:]] == ["'@x", "'-A1", "-5", "007"]


def test_text_in_latex_is_never_a_command(tmp_path):
    table = pd.DataFrame({"50%": [r"\input{x}"]}, pd.Index(["a&b"], name="x_y"))
    write_latex(table, tmp_path / "t.tex", "one\n\\two")
    comment, body = (tmp_path / "t.tex").read_text().split("\n", 1)
    assert comment == r"% one \two"
    assert r"\input" not in body and all(text in body for text in (r"50\%", r"a\&b", r"x\_y"))


def test_text_in_markdown_is_never_markup():
    html = markdown2html(markdown_text("<script>x</script> *a* [b](c) $d$"))
    assert not any(markup in html for markup in ("<script", "<em", "<a", "$d$"))
