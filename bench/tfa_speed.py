"""Transcription factor activity: regression against decoupler, and the dynamic models' scaling."""

import time
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd

import sigssm
from bench._timing import DATA, best_seconds, show
from sigssm import tfa

cpu_seconds = partial(best_seconds, clock=time.process_time)


def yeast():
    data = sigssm.read(DATA / "spellman" / "cdc15.tsv")
    return data, tfa.regression(data, DATA / "lee2002" / "pvalues.tsv.gz").links.iloc[:, :3]


def cases():
    """decoupler takes no missing values, so the yeast data's are set to 0."""
    if DATA.is_dir():
        links = pd.read_csv(DATA / "kao" / "connectivity.tsv", sep="\t")
        yield "Kao", sigssm.read(DATA / "kao" / "expression.tsv"), links
        data, links = yeast()
        yield "cdc15, Lee", data.replace(values=np.nan_to_num(data.values)), links
    yield "20,000 x 36, 700 factors", *tfa.simulate(20000, 700, range(12), 3)[:2]


def against_decoupler(name, data, links):
    import decoupler
    from threadpoolctl import threadpool_limits

    table = pd.DataFrame(data.values.T, map(str, range(len(data.times))), data.genes)
    ours = partial(tfa.regression, data, links, threads=1)
    ulm, mlm = (partial(method, table, links) for method in (decoupler.mt.ulm, decoupler.mt.mlm))
    with threadpool_limits(1):
        result = ours()
        differences = [
            np.abs(theirs()[0].T.loc[scores.index].to_numpy() - scores.to_numpy()).max()
            for theirs, scores in ((ulm, result.ulm), (mlm, result.mlm))
        ]
        seconds = cpu_seconds(ours, ulm, mlm, repeats=2 if len(links) > 10000 else 7)
    return dict(zip(("sigssm s", "ULM s", "MLM s"), seconds, strict=True)) | {
        "gain on both": sum(seconds[1:]) / seconds[0],
        "largest difference": max(differences),
        "data": name,
    }


def dynamic(name, data, links):
    models = tfa.gene_specific, tfa.concentration
    seconds = cpu_seconds(*(partial(model, data, links, threads=1) for model in models), repeats=3)
    return {"data": name, "gene_specific s": seconds[0], "concentration s": seconds[1]}


def main():
    if find_spec("decoupler"):
        print("One call of `regression` gives the activities, ULM and MLM")
        show(against_decoupler(*case) for case in cases())
    rows = [dynamic("cdc15, Lee", *yeast())] if DATA.is_dir() else []
    for genes in (200, 2000, 20000):
        data, links, _ = tfa.simulate(genes, 100, range(24), missing=0.05)
        rows.append(dynamic(f"{genes:,} x 24, 100 factors", data, links))
    show(rows)
