"""Networks as other programs read them."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sigssm.errors import one_of
from sigssm.files import PathLike, replacing, write_table

_UNPRINTABLE = r"[\x00-\x1f\ufffe\uffff]"  # XML forbids these, and they would break a line of SIF


def to_networkx(nodes: pd.DataFrame, edges: pd.DataFrame) -> Any:
    import networkx as nx

    graph = nx.DiGraph()
    graph.add_nodes_from(zip(nodes.index.tolist(), _attributes(nodes), strict=True))
    properties = edges.drop(columns=["source", "target"]).assign(interaction=_interactions(edges))
    ends = edges["source"].tolist(), edges["target"].tolist()
    graph.add_edges_from(zip(*ends, _attributes(properties), strict=True))
    return graph


def write(nodes: pd.DataFrame, edges: pd.DataFrame, path: PathLike) -> None:
    kind = one_of("The file name's ending", Path(path).suffix.lower(), (".tsv", *_WRITERS))
    if kind == ".tsv":
        write_table(edges, path)
        return
    edges = _printable(edges.astype({"source": str, "target": str}))
    names = nodes.index.astype(str).str.replace(_UNPRINTABLE, " ", regex=True)
    _WRITERS[kind](_printable(nodes).set_axis(names), edges, path)


def _write_sif(nodes: pd.DataFrame, edges: pd.DataFrame, path: PathLike) -> None:
    rows = zip(edges["source"], _interactions(edges), edges["target"], strict=True)
    with replacing(path) as file:
        file.writelines("\t".join(row) + "\n" for row in rows)


def _write_graphml(nodes: pd.DataFrame, edges: pd.DataFrame, path: PathLike) -> None:
    import networkx as nx

    with replacing(path, "wb") as file:
        nx.write_graphml(to_networkx(nodes, edges), file, named_key_ids=False)


def _write_cytoscape(nodes: pd.DataFrame, edges: pd.DataFrame, path: PathLike) -> None:
    import networkx as nx

    document = nx.cytoscape_data(to_networkx(nodes, edges))
    document["data"] = {"name": Path(path).stem}  # Cytoscape expects an object here
    with replacing(path) as file:
        file.write(json.dumps(document, allow_nan=False))


_WRITERS: dict[str, Callable[[pd.DataFrame, pd.DataFrame, PathLike], None]] = {
    ".sif": _write_sif,
    ".graphml": _write_graphml,
    ".cyjs": _write_cytoscape,
    ".json": _write_cytoscape,
}


def _interactions(edges: pd.DataFrame) -> list[str]:
    return np.where(edges["weight"] < 0, "represses", "activates").tolist()


def _printable(table: pd.DataFrame) -> pd.DataFrame:
    return table.replace(_UNPRINTABLE, " ", regex=True)


def _attributes(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A dict a row. Graph formats have no empty cells, so those are left out."""
    return [
        {name: value for name, value in row.items() if _is_value(value)}
        for row in table.to_dict("records")
    ]


def _is_value(value: object) -> bool:
    return math.isfinite(value) if isinstance(value, float) else value not in ("", None)
