"""Finding the genes that a user names."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from sigssm.arrays import Integers


def positions(names: Iterable[object], genes: pd.Index) -> Integers:
    """Where each name is in `genes`, or -1. Case is ignored where that is unambiguous."""
    codes, distinct = pd.factorize(np.fromiter(names, object), use_na_sentinel=False)
    known = [str(gene) for gene in genes]
    exact = {gene: row for row, gene in enumerate(known)}
    folded: dict[str, int] = {}
    for row, gene in enumerate(known):
        folded[gene.casefold()] = -1 if gene.casefold() in folded else row
    typed = [str(name).strip() for name in distinct]
    rows = [exact.get(name, folded.get(name.casefold(), -1)) for name in typed]
    return np.array(rows, int)[codes]
