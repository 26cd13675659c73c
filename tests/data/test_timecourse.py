import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sigssm
from sigssm import InputError, TimeCourse

VALUES = np.arange(8.0).reshape(2, 4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"values": [[1, 2, 3, np.inf]]}, "gene1 has an infinite"),
        ({"times": [0, 0, 1, 2], "replicates": [1, 1, 1, 1]}, "same time 0, replicate 1"),
        ({"values": VALUES.T}, "genes in columns"),
        ({"times": [0, 1, 2, np.nan]}, "Sample 4"),
        ({"genes": ["a", "a"]}, "repeat: a"),
        ({"values": [["a"] * 4]}, "only numbers"),
    ],
)
def test_refusals_name_the_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        TimeCourse(**{"values": VALUES, "times": range(4)} | arguments)


def test_subset_and_default_replicates():
    data = TimeCourse(VALUES, [0, 0, 0, 5], conditions=["a", "a", "b", "b"], genes=["NA", "007"])
    assert list(data.replicates) == ["1", "2", "1", "1"]
    assert data.subset(["007"], "b").values.tolist() == [[6, 7]]
    with pytest.raises(ValueError, match="read-only"):
        data.values[0, 0] = 1


def test_written_values_come_back(tmp_path):
    data, _ = sigssm.simulate(5, times=[0, 0.5, 2], missing=0.2)
    data.write(tmp_path / "data.tsv")
    again = sigssm.read(tmp_path / "data.tsv")
    assert_array_equal(again.values, data.values)
    assert again.samples.equals(data.samples)
