import io
import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import lossnotes as ln

FORECAST_PLOTS = [ln.plots.reliability, ln.plots.roc, ln.plots.murphy, ln.plots.net_benefit]
NAMES = ["$5 & <b>", "_private", "a$b$", r"$\nonsense{$"]


def sample(rows=4000, offset=-0.5):
    rng = np.random.default_rng(0)
    p = expit(offset + 1.5 * rng.normal(size=rows))
    return rng.random(rows) < p, p


def axes():
    return Figure(figsize=(4, 3.5), layout="constrained").subplots()


def saved(ax, kind="svg"):
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file, format=kind)
    return file.getvalue()


@pytest.mark.slow
def test_matplotlib_is_loaded_by_drawing_and_its_settings_are_left_alone():
    code = """
import sys, lossnotes as ln
ln.plots.roc
assert "matplotlib" not in sys.modules
import matplotlib
matplotlib.use("agg")
before = dict(matplotlib.rcParams)
for plot in (ln.plots.reliability, ln.plots.roc, ln.plots.murphy, ln.plots.net_benefit):
    plot([0, 1], [0.2, 0.7])
ln.plots.loss(ln.Brier()), ln.plots.weight(ln.Brier())
assert len(ln.report([0, 1], [0.2, 0.7]).plot().axes) == 3
assert dict(matplotlib.rcParams) == before
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("plot", [*FORECAST_PLOTS, ln.plots.loss, ln.plots.weight])
def test_names_stay_text_and_get_their_own_colours(plot):
    ax, data = axes(), sample(200) if plot in FORECAST_PLOTS else [ln.Brier()]
    for name in NAMES:
        assert plot(*data, ax=ax, label=name) is ax
    assert set(NAMES) <= {text.strip() for text in ElementTree.fromstring(saved(ax)).itertext()}
    assert len({line.get_color() for line in ax.get_legend().get_lines()[-4:]}) == 4


@pytest.mark.parametrize("plot", FORECAST_PLOTS)
@pytest.mark.slow
def test_a_saved_plot_does_not_grow_with_the_rows(plot):
    small, large = (plot(*sample(rows), ax=axes()) for rows in (10_000, 500_000))
    for kind in ("svg", "pdf"):
        assert len(saved(large, kind)) < min(1.5 * len(saved(small, kind)), 150_000)


@pytest.mark.parametrize("plot", FORECAST_PLOTS)
@pytest.mark.parametrize(
    "y, p",
    [
        ([0, 1], [0.0, 1.0]),
        ([0, 1], [1.0, 0.0]),
        ([0] * 99 + [1], [0.0] * 100),
        ([0] * 99 + [1], [0.01] * 100),
        ([0] * 99 + [1], np.geomspace(1e-300, 1e-200, 100)),
    ],
)
@pytest.mark.filterwarnings("error")
def test_degenerate_forecasts_are_drawn(plot, y, p):
    ax = plot(y, p, ax=axes())
    saved(ax)
    assert np.isfinite(ax.lines[-1].get_xydata()).all()


@pytest.mark.parametrize("plot", FORECAST_PLOTS)
def test_weights_and_pos_label_reach_the_curve(plot):
    y, p = sample(300, -3)
    counts, text = np.arange(300) % 3, np.where(y, "bad", "good")
    weighted = plot(text, p, ax=axes(), sample_weight=counts, pos_label="bad")
    repeated = plot(y.repeat(counts), p.repeat(counts), ax=axes())
    for one, other in zip(weighted.lines, repeated.lines, strict=True):
        np.testing.assert_allclose(one.get_xydata(), other.get_xydata(), atol=1e-12)


def test_curves_are_those_computed():
    y, p = sample()
    binned, ax = ln.reliability(y, p, bins=8), ln.plots.reliability(y, p, bins=8, ax=axes())
    np.testing.assert_array_equal(ax.lines[-1].get_data(), (binned.forecast, binned.observed))
    assert ax.get_legend().get_texts()[0].get_text() == f"ECE {binned.ece:.3g}"
    assert len(ax.collections) == 1  # the band
    for plot, values in (
        (ln.plots.murphy, ln.murphy(y, p).score),
        (ln.plots.net_benefit, ln.net_benefit(y, p).net_benefit),
    ):
        np.testing.assert_array_equal(plot(y, p, ax=axes()).lines[-1].get_ydata(), values)


def test_rare_forecasts_are_not_crowded_into_a_corner():
    y, p = sample(20_000, -5.6)
    ax = ln.plots.reliability(y, p, ax=axes())
    place = (ax.transData - ax.transAxes).transform([(np.quantile(p, 0.95), 0)])[0, 0]
    assert place > 0.2
    assert 0.01 in ax.get_xticks()
    assert (ax.patches[0].get_data().edges < 0.01).sum() >= 5


@pytest.mark.parametrize("offset", [-5.6, -0.5])
def test_roc_labels_are_true_and_apart(offset):
    y, p = sample(20_000, offset)
    ax = ln.plots.roc(y, p, ax=axes())
    false, true = ax.lines[-1].get_data()
    assert np.trapezoid(true, false) == pytest.approx(roc_auc_score(y, p), abs=1e-3)
    assert len(ax.texts) >= 4
    for text in ax.texts:
        acts = p > float(text.get_text().rstrip("%")) / 100
        assert text.xy == pytest.approx((acts[~y].mean(), acts[y].mean()))
    for power in (0.8, 1.0, 1.3):
        ln.plots.roc(y, p**power, ax=ax)
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_roc_needs_both_classes():
    with pytest.raises(ValueError, match="both classes"):
        ln.plots.roc([0, 0], [0.1, 0.2])


@pytest.mark.parametrize("loss", [ln.Hinge(), ln.Focal(), ln.Loss(lambda y, q: abs(y - q) ** 3)])
def test_any_loss_is_drawn(loss):
    for y, line in zip((1, 0), ln.plots.loss(loss, ax=axes()).lines, strict=True):
        np.testing.assert_allclose(line.get_ydata(), loss(y, line.get_xdata()))


def test_weight_functions():
    c, weight = ln.plots.weight(ln.LogLoss(), ax=axes()).lines[0].get_data()
    np.testing.assert_allclose(weight, 1 / (c * (1 - c)))
    assert ln.plots.weight(ln.CostWeighted(0.2), ax=axes()).lines[0].get_xdata() == [0.2, 0.2]
    with pytest.raises(ValueError, match="kink"):
        ln.plots.weight(ln.Hinge())
