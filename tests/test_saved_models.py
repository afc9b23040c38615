"""What a release has saved, with saved/write.py, must give the same numbers in later ones."""

import json
import pickle
import pickletools
from pathlib import Path

import pytest
from packaging.version import Version

import lossnotes as ln
from tests.saved.write import answer

SAVED = sorted(Path(__file__).with_name("saved").glob("*.json"))
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def assert_same(found, expected):
    """Compare nested results. A record may have gained fields, but must not have lost any."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_same(found[name], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-6, abs=0)
    else:
        assert found == expected


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_a_saved_object_opens_and_answers_as_it_did(path):
    case = json.loads(path.read_text("utf-8"))
    for booster, writer in case["needs"].items():
        if Version(__import__(booster).__version__) < Version(writer):
            pytest.skip(f"saved by {booster} {writer}, which is newer than the one installed")
    opened = pickle.loads(path.with_suffix(".pkl").read_bytes())
    for saved in (opened, pickle.loads(pickle.dumps(opened))):
        assert repr(saved)
        for method, arguments, expected in case["calls"]:
            assert_same(answer(saved, method, arguments), expected)


def test_every_public_class_has_a_saved_example():
    stored = {
        argument
        for path in SAVED
        for _, argument, _ in pickletools.genops(path.with_suffix(".pkl").read_bytes())
        if isinstance(argument, str)
    }
    assert {name for name in ln.__all__ if isinstance(getattr(ln, name), type)} <= stored
