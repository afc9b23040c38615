import pytest
from lightgbm import LGBMClassifier
from sklearn.model_selection import train_test_split
from xgboost import XGBClassifier

from lossnotes import datasets


@pytest.fixture(params=["lightgbm", "xgboost"])
def booster(request):
    """Make a small, regularised, silent booster of either library."""
    make, fixed = (
        (LGBMClassifier, {"verbose": -1}) if request.param == "lightgbm" else (XGBClassifier, {})
    )
    shared = {
        "n_estimators": 30,
        "learning_rate": 0.1,
        "max_depth": 3,
        "reg_lambda": 1,
        "n_jobs": 1,
    }
    return lambda **settings: make(**fixed | shared | settings)


@pytest.fixture(scope="session")
def train():
    return datasets.simulate_nonlinear(3000, seed=1)


@pytest.fixture(scope="session")
def test():
    return datasets.simulate_nonlinear(3000, seed=2)


@pytest.fixture(scope="session")
def loans():
    """The README's split: X, X_test, y, y_test."""
    data = datasets.load_lending_club()
    return train_test_split(data.X, data.y, stratify=data.y, random_state=0)
