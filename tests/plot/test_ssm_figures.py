import pkgutil
import subprocess
import sys
from importlib import import_module
from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch

import sigssm
from sigssm import plot
from sigssm.report.page import Page
from sigssm.ssm.modules import gene_table, sample_noise


@pytest.fixture(scope="module")
def fitted():
    data = sigssm.simulate(60, 2, times=[0, 1, 2, 4, 8])[0].replace(time_unit="h")
    return data, sigssm.select(data, range(1, 4), restarts=3)


def drawn(draw, *arguments):
    ax = Figure((4.8, 4.4), layout="constrained").add_subplot()
    assert draw(*arguments, ax=ax) is ax
    return ax


def test_courses_are_the_smoothed_means_over_real_time(fitted):
    data, selection = fitted
    smoothed = selection.best.smooth(data)
    ax = drawn(plot.module_course, smoothed, 2)
    assert (ax.get_xlabel(), list(ax.lines[0].get_xdata())) == ("time (h)", [0, 1, 2, 4, 8])
    assert ax.lines[0].get_ydata() == pytest.approx(smoothed.states[:, 1].reshape(3, 5).mean(0))
    curve, dots = drawn(plot.profile, data, smoothed, "gene7").lines
    assert curve.get_ydata() == pytest.approx(smoothed.values[6].reshape(3, 5).mean(0))
    assert dots.get_ydata() == pytest.approx(data.values[6])


def test_the_heat_map_is_psi_with_targets_in_rows(fitted):
    model = fitted[1].best
    rows = model.genes.get_indexer(model.modules(3)["gene"])
    psi = model.D.T @ np.diag(model.strength) @ model.F @ model.D
    shown = drawn(plot.psi, model, 3).images[0].get_array()
    np.testing.assert_allclose(shown, psi[np.ix_(rows, rows)])
    tiles = drawn(plot.psi_by_k, map(fitted[1].model, (1, 2, 3)))
    assert [text.get_text() for text in tiles.texts] == ["k = 1", "k = 2", "k = 3"]
    assert tiles.images[0].get_array().count() == 3 * 80**2


def test_the_checks_show_the_choice_and_find_a_failed_sample(fitted):
    data, selection = fitted
    model = selection.best
    assert list(drawn(plot.selection, selection).lines[-1].get_xdata()) == [model.k]
    assert len(drawn(plot.restarts, model).collections[0].get_offsets()) == 3
    summary = model.module_summary(data)
    heights = [bar.get_height() for bar in drawn(plot.variance, summary).patches]
    assert sum(heights) == pytest.approx(100 * summary["variance"].sum())
    density = drawn(plot.residuals, model, data).patches[0].get_data().values
    assert density.max() == pytest.approx(0.4, abs=0.08)
    values = data.values.copy()
    values[:, 4] = values[::-1, 4]
    assert sample_noise(model, data.replace(values=values)).argmax() == 4
    assert drawn(plot.sample_residuals, model, data).lines[1].get_ydata().max() < 1.3


def test_the_gene_table_ranks_as_the_modules_do(fitted):
    data, selection = fitted
    table = gene_table(selection.best, data).reset_index()
    assert len(table.merge(selection.best.modules(None))) == 60


@pytest.mark.parametrize("k", [1, 2, 4, 10])
def test_the_module_networks_labels_do_not_collide(k):
    model = sigssm.simulate(20, k)[1]
    ax = drawn(plot.module_network, model)
    FigureCanvasAgg(ax.figure).draw()
    assert len(ax.texts) == k + min(12, k * k - k)
    boxes = [text.get_window_extent() for text in ax.texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_every_figure_is_in_sigssm_plot():
    public = [getattr(plot, name) for name in dir(plot)]
    for module in pkgutil.iter_modules(plot.__path__):
        for name, value in vars(import_module(f"sigssm.plot.{module.name}")).items():
            if getattr(value, "is_figure", False) is True:
                assert value in public, name


@pytest.mark.parametrize(("kind", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_figures_are_saved_and_many_marks_stay_small(tmp_path, kind, start):
    page = Page("dots")
    page.figure("dots", lambda ax: ax.scatter(*np.random.default_rng(0).random((2, 20_000)), s=1))
    assert len(page.blocks[0]["image"]) < 600_000
    page.save_figures(tmp_path, kind)
    assert (tmp_path / f"dots.{kind}").read_bytes().startswith(start)


def test_fitting_without_a_report_does_not_import_matplotlib(command):
    command("simulate", "-o", "in.tsv", "--genes", 20)
    code = """
import sys
from sigssm.cli.main import main
main("fit in.tsv -o out -k 1 --no-report".split(), standalone_mode=False)
sys.exit("matplotlib" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_no_arrow_crosses_a_module_in_a_crowded_ring():
    model = sigssm.simulate(50, 10, F=np.random.default_rng(0).normal(0, 0.2, (10, 10)))[1]
    ax = plot.module_network(model, top=90, ax=Figure().add_subplot())
    arrows = [each for each in ax.get_children() if isinstance(each, FancyArrowPatch)]
    points = np.array(
        [
            point
            for each in arrows
            for curve, _ in each.get_path().iter_bezier()
            for point in curve([0.3, 0.5, 0.7])
        ]
    )
    circles = [each for each in ax.get_children() if isinstance(each, Circle)]
    assert (len(arrows), len(circles)) == (90, 10)
    assert all(np.linalg.norm(points - each.center, axis=1).min() > each.radius for each in circles)
