import pickle
from dataclasses import FrozenInstanceError

import numpy as np
import pytest

from lossnotes._utils.records import Record


class Result(Record):
    name: str
    values: np.ndarray
    absent: float | None = None


def test_a_record_is_immutable_and_owns_its_arrays():
    values = np.zeros(3)
    record = Result("a", values)
    values[0] = 1
    for each in (record, pickle.loads(pickle.dumps(record))):
        assert each == Result("a", np.zeros(3)) != Result("a", values)
        with pytest.raises(FrozenInstanceError):
            each.name = "b"
        with pytest.raises(ValueError, match="read-only"):
            each.values[0] = 1


def test_a_record_prints_briefly():
    assert repr(Result("a", np.arange(5000) / 3)).splitlines() == [
        "Result",
        "  name    a",
        "  values  [0, 0.3333, ..., 1666] (5,000 values)",
    ]


def test_text_stays_text_in_a_notebook():
    assert "<td>&lt;b&gt;a &amp; b</td>" in Result("<b>a & b", np.zeros(1))._repr_html_()
