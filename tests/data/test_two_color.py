import numpy as np
import pandas as pd
import pytest

from sigssm import InputError, TimeCourse, prepare
from sigssm.data.two_color import read_two_color


def arrays(spots=400):
    """Two dye-swap pairs, with a bias of each spot and one that curves with intensity by block."""
    rng = np.random.default_rng(0)
    truth = rng.normal(0, 1.5, (spots, 2)) * (rng.random((spots, 2)) < 0.1)
    level, block, own_bias = (
        rng.uniform(7, 14, spots),
        np.arange(spots) % 2,
        rng.normal(0, 0.3, spots),
    )
    table = {"ID": [f"g{spot}" for spot in range(spots)], "Block": block}
    for array, (time, sign) in {"a": (0, 1), "b": (0, -1), "c": (1, -1), "d": (1, 1)}.items():
        curve = rng.normal(0, 0.05, 2)[block] * (level - 9) ** 2 + rng.normal()
        ratio = sign * truth[:, time] + curve + own_bias
        table |= {f"R_{array}": 2 ** (level + ratio / 2) + 50, f"Rb_{array}": 50}
        table |= {f"G_{array}": 2 ** (level - ratio / 2) + 90, f"Gb_{array}": 90}
    sheet = {"array": [*"dcba"], "Time": ["1h", "1h", "30min", "30min"]}
    sheet |= {"Cy3": ["pool", "heat", "heat", "pool"], "Cy5": ["heat", "pool", "pool", "heat"]}
    return pd.DataFrame(table), pd.DataFrame(sheet), truth


def test_lowess_and_the_dye_swap_recover_the_true_ratios():
    table, sheet, truth = arrays()
    data = read_two_color(table, sheet, "pool")
    assert (data.times.tolist(), data.time_unit) == ([30, 60], "min")
    assert np.abs(data.values - truth).mean() < 0.03
    np.testing.assert_allclose(read_two_color(table, sheet, "heat").values, -data.values)
    unpaired = read_two_color(table, sheet.assign(replicate=[1, 2, 1, 2]), "pool")
    assert np.abs(unpaired.values - truth[:, [0, 0, 1, 1]]).mean() > 0.2


def test_different_samples_are_never_averaged_as_a_dye_swap():
    table, sheet, _ = arrays(30)
    sheet.loc[0, "Cy5"] = "cold"
    data = read_two_color(table, sheet, "pool")
    assert data.times.tolist() == [30, 60, 60]
    assert "Took heat, cold as replicates" in data.notes[1]


def test_a_spot_below_its_background_is_missing():
    table, sheet, _ = arrays()
    table.loc[0, ["R_a", "R_b"]] = 10
    data = read_two_color(table, sheet, "pool")
    assert np.argwhere(np.isnan(data.values)).tolist() == [[0, 0]]
    assert "2 with too little signal" in data.notes[0]


def test_what_is_unclear_is_refused():
    table, sheet, _ = arrays(30)
    for arguments, message in [
        ((table, sheet), "--reference: it is heat or pool"),
        ((table.drop(columns="Gb_c"), sheet, "pool"), "both Rb_X and Gb_X"),
        ((table, sheet[:3], "pool"), "3 rows for the 4 arrays"),
        ((table, sheet.drop(columns="Cy3"), "pool"), "columns Cy3 and Cy5"),
        ((table, sheet.assign(Cy3=[*"wxyz"], Cy5=[*"xyzw"])), "no common reference"),
    ]:
        with pytest.raises(InputError, match=message):
            read_two_color(*arguments)


def test_repeated_spots_are_averaged_or_become_replicates():
    genes = ["a", "b", "a#2", "b#2", "c#1", "b#3", "d", "d#2"]
    data = TimeCourse(np.outer([1, 2, 3, 4, 5, 9, 6, 8], [1, 10]), [0, 5], genes=genes)
    averaged, kept = (prepare(data, spots=how) for how in ("average", "replicates"))
    assert list(averaged.genes) == list(kept.genes) == ["a", "b", "c#1", "d"]
    assert averaged.values[:, 1].tolist() == [20, 50, 50, 70]
    assert (list(kept.times), list(kept.replicates)) == ([0, 5, 0, 5], ["1.1", "1.1", "1.2", "1.2"])
    np.testing.assert_array_equal(kept.values[:, ::2], [[1, 3], [5.5, 4], [5, np.nan], [6, 8]])


def test_swirl_has_bmp2_and_dlx3_down(shared):
    folder = shared / "data/swirl"
    data = read_two_color(folder / "intensities.tsv.gz", folder / "samples.tsv", "wild type")
    names = pd.read_csv(folder / "intensities.tsv.gz", sep="\t")["name"]
    assert data.values.shape == (8448, 2)
    assert {"BMP2", "Dlx3"} <= set(names[np.argsort(data.values.mean(axis=1))[:10]])
