"""Reading SiGN-SSM's `@time` format."""

import pandas as pd

from sigssm.data.timecourse import TimeCourse
from sigssm.errors import InputError
from sigssm.files import PathLike, from_text

MISSING = ["", "NA", "NaN", "nan"]


def read(path: PathLike) -> TimeCourse:
    """Read a tab-separated table whose header rows start with @time, @replicate and @condition."""
    try:
        table = pd.read_csv(path, sep="\t", header=None, index_col=0, dtype=str, na_filter=False)
        header = {name: table.loc[name] for name in table.index[:3] if name.startswith("@")}
        if "@time" not in header:
            raise InputError("No row starts with @time.")
        table.index = table.index.map(from_text)
        body = table.iloc[len(header) :]
        values = body.mask(body.isin(MISSING), "nan").astype(float)
        return TimeCourse(
            values, header["@time"], header.get("@replicate"), header.get("@condition")
        )
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None
