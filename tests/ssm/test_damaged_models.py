"""Truncated and altered model files either work or give an InputError."""

import io
import json
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigssm
from sigssm import InputError
from sigssm.ssm.signssm import write_signssm

pytestmark = pytest.mark.core
SAMPLES = Path(__file__).parents[1] / "samples"
MODEL = (SAMPLES / "model_v1.npz").read_bytes()
ARRAYS = dict(np.load(io.BytesIO(MODEL)))
HEADER = json.loads(ARRAYS["header"].tobytes())
ODD_NUMBERS = [0, -1, 2, 1e-300, 1e-100, 1e100, 1e200, 1e308, 2**40, np.nan, np.inf]
ODD_VALUES = [*ODD_NUMBERS, None, True, "", "x", [], [0], [[0, 1]], {}, {"x": 1}]


@pytest.fixture(scope="module")
def data():
    return sigssm.read(SAMPLES / "course.tsv")


@pytest.fixture(scope="module")
def A_dat(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("signssm")
    write_signssm(sigssm.load(SAMPLES / "model_v1.npz"), data, folder / "out")
    return (folder / "out.D002.S000.A.dat").read_bytes()


def load_and_use(load, data):
    with suppress(InputError), warnings.catch_warnings(action="error"):
        model = load()
        assert repr(model)
        assert np.isfinite(model.network(5).edges["weight"]).all()
        assert np.isfinite(model.score(data))
        assert np.isfinite(model.smooth(data).upper).all()


def spliced(draw, content):
    start, cut = draw(st.integers(0, len(content))), draw(st.sampled_from([0, 1, 8, len(content)]))
    return content[:start] + draw(st.binary(max_size=4)) + content[start + cut :]


@given(choices=st.data())
def test_altered_bytes(data, A_dat, tmp_path, choices):
    (tmp_path / "model").write_bytes(spliced(choices.draw, MODEL))
    load_and_use(lambda: sigssm.load(tmp_path / "model"), data)
    (tmp_path / "A.dat").write_bytes(spliced(choices.draw, A_dat))
    load_and_use(lambda: sigssm.load_signssm(tmp_path / "A.dat", data), data)


@settings(max_examples=3 * settings().max_examples)
@given(choices=st.data())
def test_altered_contents(data, tmp_path, choices):
    def pick(options):
        return choices.draw(st.sampled_from(list(options)))

    header, arrays = json.loads(json.dumps(HEADER)), {n: a.copy() for n, a in ARRAYS.items()}
    name, fault = pick(arrays), pick(["field", "number", "shape"])
    if fault == "field":
        part = pick([header, header["grid"], header["options"]])
        part[pick(part)] = pick(ODD_VALUES)
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    elif fault == "number" and name != "header":
        arrays[name].flat[pick(range(arrays[name].size))] = pick(ODD_NUMBERS)
    else:
        arrays[name] = pick([arrays[name].T, arrays[name][1:], arrays[name][None], np.array("x")])
    np.savez(tmp_path / "model.npz", **arrays)
    load_and_use(lambda: sigssm.load(tmp_path / "model.npz"), data)


@settings(max_examples=3 * settings().max_examples)
@given(place=st.integers(0, 10_000), word=st.sampled_from([*ODD_NUMBERS, "", "x", "SSM::H"]))
def test_altered_words_of_A_dat(data, A_dat, tmp_path, place, word):
    words = A_dat.decode().replace("\n", "\t\n\t").split("\t")
    words[place % len(words)] = str(word)
    (tmp_path / "A.dat").write_text("\t".join(words))
    load_and_use(lambda: sigssm.load_signssm(tmp_path / "A.dat", data), data)


def test_an_array_that_claims_to_be_enormous(tmp_path):
    claim = {"descr": "<f8", "fortran_order": False, "shape": (2**20, 2**20)}
    with zipfile.ZipFile(tmp_path / "model", "w") as archive, archive.open("H.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, claim)
    with pytest.raises(InputError, match="damaged"):
        sigssm.load(tmp_path / "model")
