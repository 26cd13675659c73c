import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sigssm
from sigssm import InputError
from sigssm.ssm.signssm import write_signssm
from tests.oracles import gaussian

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture(scope="module")
def data():
    return sigssm.read(SAMPLES / "course.tsv")


@pytest.fixture(scope="module")
def model(data):
    return sigssm.fit(data, 2)


def test_round_trip_keeps_every_field(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = sigssm.load(tmp_path / "model")
    for name in {field.name for field in fields(model)} - {"grid"}:
        assert_array_equal(getattr(loaded, name), getattr(model, name), name)
    np.testing.assert_equal(vars(loaded.grid), vars(model.grid))


def test_format_version_1_opens(data):
    stored = sigssm.load(SAMPLES / "model_v1.npz")
    assert (stored.k, stored.step, stored.dropped) == (2, 5, {"flat": "constant"})
    assert len(stored.restart_table) == 4
    assert stored.score(data) == pytest.approx(stored.loglik)


def test_later_versions_and_pickles_are_refused(tmp_path):
    with np.load(SAMPLES / "model_v1.npz") as archive:
        arrays = dict(archive)
    header = json.dumps(json.loads(arrays["header"].tobytes()) | {"version": 99}).encode()
    for change, message in [
        ({"header": np.frombuffer(header, np.uint8)}, "needs a newer sigssm"),
        ({"H": np.array([print])}, "not a sigssm model"),
        ({"r": -arrays["r"]}, "r must be positive"),
        ({"F": np.eye(3)}, "has shape"),
    ]:
        np.savez(tmp_path / "model.npz", **arrays | change)
        with pytest.raises(InputError, match=message):
            sigssm.load(tmp_path / "model.npz")


def test_A_dat_round_trip(model, data, tmp_path):
    write_signssm(model, data, tmp_path / "out")
    loaded = sigssm.load_signssm(tmp_path / "out.D002.S000.A.dat", data)
    assert_allclose(loaded.score(data), model.loglik, rtol=1e-10)
    assert_allclose(gaussian.psi(loaded), gaussian.psi(model), atol=1e-12)
    summary = np.loadtxt(tmp_path / "out.D002.S000.B.dat")
    assert summary.tolist() == [2, 0, model.loglik, model.bic, model.iterations, 1, 1]
    blocks = (tmp_path / "out.D002.S000.K.dat").read_text().split("\n\n\n")
    smoothed = np.loadtxt(blocks[2].splitlines())
    assert len(blocks) == 7
    assert_allclose(smoothed, np.column_stack([data.times, model.smooth(data).states]), rtol=1e-6)


def test_A_dat_starts_a_step_early_with_any_Q(tmp_path):
    blocks = {"exp": [[2]], "var": [[3]], "H": [[1], [-2]], "R": [[0.5]], "F": [[0.7]], "Q": [[4]]}
    text = "\n".join(
        f"SSM::{name}\t{len(rows)}\t1\n" + "".join(f"{row[0]}\n" for row in rows)
        for name, rows in blocks.items()
    )
    (tmp_path / "A.dat").write_text(text)
    data = sigssm.TimeCourse([[1, 2, 0], [3, -1, 2]], [1, 2, 3])
    first = sigssm.load_signssm(tmp_path / "A.dat", data, center=False).predict(data)
    assert_allclose(first.values[:, 0], [1.4, -2.8])
    assert_allclose(first.sd[:, 0] ** 2, np.array([1, 4]) * (0.49 * 3 + 4) + 0.5)
