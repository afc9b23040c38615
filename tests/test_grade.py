"""The capstone's data and its grading script."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier

import lossnotes as ln
from tools import capstone, grade

KEY = "id,y,eta\nT1,1,0.8\nT2,0,0.1\nT3,0,0.3\n"
CLEAN = "id,p\nT1,0.5\nT2,0.25\nT3,0.001\n"


@pytest.fixture
def marks(tmp_path, capsys, monkeypatch):
    def run(files):
        monkeypatch.chdir(tmp_path)
        (tmp_path / "key.csv").write_text(KEY)
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        grade.main(["key.csv", *files])
        return list(csv.DictReader(io.StringIO(capsys.readouterr().out)))

    return run


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\nid;p\nT1;0,5\nT2;0,25\nT3;1,00E-03\n;\n",
        "My forecasts\n\n ID \t P \nT3\t.001\nt1\t50%\n\nT2\t25 %\n",
        ',p,id\n0,"0,5",T1\n1,0.25,"T2"\n2,1e-3,T3',
        "id,p,note,\nT1,0.5,sûr,\nT2,0.25,,\nT3,0.001\n".encode("cp1252"),
    ],
)
def test_files_as_students_save_them(marks, content):
    (row,) = marks({"a.csv": content})
    assert row["problem"] == ""
    assert float(row["log_loss"]) == pytest.approx(-np.log([0.5, 0.75, 0.999]).mean(), abs=1e-5)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "no header"),
        (CLEAN.replace("id,p", "id,prediction"), "columns id and p"),
        (CLEAN.replace("id,p", "id,p,p"), "repeats"),
        (CLEAN.replace("0.25", "0,25"), "line 3 has more cells"),
        (CLEAN.replace("0.25", "25"), "line 3: 25 is not between 0 and 1; is it a percentage"),
        (CLEAN.replace("0.25", "-1.1"), "logit"),
        (CLEAN.replace("0.25", "nan"), "line 3: 'nan' is not a number"),
        (CLEAN.replace("T2", "T1"), "appears twice"),
        (CLEAN.replace("T2", "T9"), "line 3: id 'T9' is not in the test set"),
        (CLEAN.replace("0.25", ""), "line 3: the probability is missing"),
        (CLEAN.replace("T2,0.25\n", ""), "missing, such as 'T2'"),
        (CLEAN.replace("0.5", "0"), "1 forecast(s) of exactly 0 or 1"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_a_bad_file_is_named_and_the_rest_are_scored(marks, content, problem):
    bad, good = marks({"=bad.csv": content, "good.csv": CLEAN})
    assert (
        bad["file"] == "'=bad.csv" and problem in bad["problem"] and not bad["share_of_attainable"]
    )
    assert good["log_loss"] and not good["problem"]


def test_the_assignment_rewards_undoing_the_sampling(tmp_path):
    capstone.write(tmp_path, seed=0)
    train, test = (
        pd.read_csv(tmp_path / "train.csv"),
        pd.read_csv(tmp_path / "test.csv", index_col="id"),
    )
    model = LGBMClassifier(num_leaves=8, reg_lambda=10, n_jobs=1, verbose=-1).fit(
        train.drop(columns="y"), train.y
    )
    q = model.predict_proba(test)[:, 1]
    key = [grade.read(tmp_path / "key.csv", column) for column in ("y", "eta")]
    shares = []
    for p in (q, ln.shift_prior(q, 0.5, capstone.KEPT / (1 + capstone.KEPT))):
        pd.DataFrame({"p": p}, test.index).to_csv(tmp_path / "mine.csv")
        shares.append(float(grade.grade(tmp_path / "mine.csv", *key)["share_of_attainable"]))
    assert shares[0] < 0.5 and 0.8 < shares[1] < 1
    with pytest.raises(SystemExit, match="already holds"):
        capstone.write(tmp_path, seed=1)


@pytest.mark.parametrize("cell", ["x;=1+1;", "x\t+1", "x|@A1", 'x;""-1', "x, =1"])
def test_no_spreadsheet_finds_a_formula_in_the_marks(marks, cell):
    (row,) = marks({f"a{cell}.csv": CLEAN.replace("0.25", f'"{cell}"')})
    assert "is not a number" in row["problem"]
    for field in re.split(r"[,;|\t]", ",".join(row.values())):
        assert not field.lstrip(' "').startswith(tuple("=+-@")), field
