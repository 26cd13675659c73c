"""A report: text, figures and tables in one HTML file that works offline."""

import base64
import io
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any
from urllib.parse import quote

import jinja2
import numpy as np
import pandas as pd
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

import sigssm
from sigssm.files import PathLike, replacing
from sigssm.plot import canvas

COMPACT_JSON = {"separators": (",", ":"), "ensure_ascii": False, "allow_nan": False}
PANEL_MARGINS = (0.72, 0.48, 0.1, 0.27)  # inches: left, bottom, right, top
MOST_ROWS = 60_000
MOST_MARKS = 2000  # more are drawn as pixels, to keep the file small


@dataclass
class Page:
    """Blocks in reading order. All text is escaped when the page is written."""

    title: str
    blocks: list[dict[str, Any]] = field(default_factory=list)
    drawings: dict[str, Figure] = field(default_factory=dict)

    def heading(self, text: str) -> None:
        self.blocks.append({"kind": "heading", "text": text})

    def text(self, *sentences: str) -> None:
        """A paragraph, if there are any sentences."""
        if text := " ".join(filter(None, sentences)):
            self.blocks.append({"kind": "text", "text": text})

    def link(self, label: str, file: str, *sentences: str) -> None:
        """A paragraph that opens with a link to a file beside the page."""
        link = {"label": label, "file": quote(file, safe="")}
        self.blocks.append({"kind": "link", "text": " ".join(sentences)} | link)

    def warning(self, *sentences: str) -> None:
        """A paragraph that stands out, if there are any sentences."""
        if sentences:
            self.blocks.append({"kind": "warning", "text": " ".join(sentences)})

    def code(self, text: str) -> None:
        self.blocks.append({"kind": "code", "text": text})

    def figure(
        self,
        name: str,
        draw: Callable[..., object],
        caption: str = "",
        size: tuple[float, float] = canvas.SIZE,
    ) -> None:
        """Call `draw(ax=...)`. Neighbouring figures share a row; `name` is the saved file's."""
        layout = ConstrainedLayoutEngine()
        with self._drawing(name, size, caption) as drawing:
            drawing.set_layout_engine(layout)
            draw(ax=drawing.add_subplot())
            layout.execute(drawing)  # left to savefig, it would cost a second drawing
            drawing.set_layout_engine(None)

    def panels(
        self,
        name: str,
        draws: Sequence[Callable[..., object]],
        caption: str = "",
        size: tuple[float, float] = canvas.PANEL_SIZE,
        columns: int = 4,
    ) -> None:
        """One figure with a panel of this `size` for each of `draws`, in rows of `columns`.

        The margins are fixed, which halves the time; they suit titles and numbered axes.
        """
        columns = min(columns, len(draws))
        whole = columns * size[0], math.ceil(len(draws) / columns) * size[1]
        left, bottom, right, top = PANEL_MARGINS
        with self._drawing(name, whole, caption) as drawing:
            for place, draw in enumerate(draws):
                x, y = place % columns * size[0], whole[1] - (place // columns + 1) * size[1]
                inches = x + left, y + bottom, size[0] - left - right, size[1] - bottom - top
                draw(ax=drawing.add_axes(tuple(np.divide(inches, whole * 2))))
            _drop_repeated_legends(drawing)

    @contextmanager
    def _drawing(self, name: str, size: tuple[float, float], caption: str) -> Iterator[Figure]:
        with canvas.style(), _browser_fonts():
            drawing = self.drawings[name] = Figure(size, dpi=72)  # an SVG's own resolution
            FigureCanvasSVG(drawing)
            yield drawing
        for marks in (each for ax in drawing.axes for each in ax.collections):
            if max(np.shape(marks.get_offsets())[0], len(marks.get_paths())) > MOST_MARKS:
                marks.set_rasterized(True)
        image = base64.b64encode(self._image(name, "svg")).decode()
        self.blocks.append({"kind": "figure", "image": image, "text": caption, "width": size[0]})

    def table(self, table: pd.DataFrame, caption: str = "") -> None:
        """A table that sorts and searches. A named index becomes the first columns."""
        if len(table) > MOST_ROWS:
            caption += f" These are the first {MOST_ROWS:,} of {len(table):,} rows."
        table = table.head(MOST_ROWS).reset_index(drop=not any(table.index.names))
        data = {"names": list(map(str, table)), "columns": [_cells(c) for _, c in table.items()]}
        self.blocks.append({"kind": "table", "data": data, "text": caption})

    def write(self, path: PathLike) -> None:
        environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
        environment.policies["json.dumps_kwargs"] = COMPACT_JSON
        parts = {
            kind: files(__package__).joinpath(f"page.{kind}").read_text("utf-8")
            for kind in ("html", "css", "js")
        }
        with replacing(path) as file:
            template = environment.from_string(parts["html"])
            file.write(template.render(page=self, version=sigssm.__version__, **parts))

    def save_figures(self, folder: PathLike, kind: str) -> None:
        """Write each figure as FOLDER/NAME.KIND, for a kind such as svg, pdf or png."""
        for name in self.drawings:
            with replacing(f"{folder}/{name}.{kind}", "wb") as file:
                file.write(self._image(name, kind))

    def _image(self, name: str, kind: str) -> bytes:
        image = io.BytesIO()
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
        with canvas.style(), _browser_fonts() if kind == "svg" else nullcontext():
            self.drawings[name].savefig(image, format=kind, metadata=undated)
        return image.getvalue()


def _drop_repeated_legends(drawing: Figure) -> None:
    shown = []
    for legend in filter(None, (ax.get_legend() for ax in drawing.axes)):
        labels = [text.get_text() for text in legend.get_texts()]
        if labels in shown:
            legend.remove()
        shown.append(labels)


@contextmanager
def _browser_fonts() -> Iterator[None]:
    """An SVG's text is drawn by the browser, which has letters that matplotlib's font lacks."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def _cells(column: pd.Series) -> list[Any]:
    """Plain values for JSON: a float to four digits or one decimal, and None if not finite."""
    if pd.api.types.is_float_dtype(column):
        numbers = column.astype(float).tolist()
        return [float(f"{x:.4g}") if abs(x) < 1e3 else _large(x) for x in numbers]
    if not pd.api.types.is_integer_dtype(column):
        column = column.astype(str).where(column.notna())
    return column.astype(object).where(column.notna(), None).tolist()


def _large(number: float) -> float | None:
    return round(number, 1) if abs(number) < float("inf") else None
