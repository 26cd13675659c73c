from functools import partial
from itertools import combinations

import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import sigssm
from sigssm.plot import network as plot
from sigssm.report.page import Page


def drawn(draw, *arguments, **options):
    page = Page("")
    page.figure("only", partial(draw, *arguments, **options))
    FigureCanvasAgg(page.drawings["only"]).draw()
    return page.drawings["only"].axes[0]


@pytest.mark.parametrize("name", ["G{}", "$WWMM_{}$ heat shock protein"])
def test_graph_names_the_hubs_and_no_labels_collide(name):
    network = sigssm.simulate(300)[1].network()
    symbols = [name.format(n) for n in range(300)]
    table = pd.DataFrame({"symbol": symbols, "kind": ["", "factor", ""] * 100}, network.genes)
    network = network.annotate(table)
    ax = drawn(plot.graph, network, label="symbol", labels=200)
    boxes = [text.get_window_extent() for text in ax.texts]
    assert len(boxes) > 3
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    hubs = network.hubs(8).index.intersection(network.filter(top=150).degrees().index)
    named = {text.get_text()[:10] for text in ax.texts}
    assert {symbol[:10] for symbol in table["symbol"][hubs[:3]]} <= named
    assert "factor" in [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("top", [1, 2])
def test_graph_of_a_few_edges(top):
    network = sigssm.simulate(20, 2)[1].module_network().filter(top=top)
    assert len(drawn(plot.graph, network).texts) == len(network.degrees())


def test_figures_of_an_empty_network_say_so():
    network = sigssm.simulate(20)[1].network(threshold=1e9)
    for draw, shown in [
        (plot.graph, network),
        (plot.degrees, network),
        (plot.density, network.edge_density()),
        (plot.enrichment, network.enrichment({"all": network.genes})),
    ]:
        assert drawn(draw, shown).texts[0].get_text().startswith("No ")


def test_bars_hold_the_counts():
    network = sigssm.simulate(100)[1].network(300)
    table = network.motifs(9)
    assert [bar.get_width() for bar in drawn(plot.motifs, table).patches] == list(table["count"])
    widths = [abs(bar.get_width()) for bar in drawn(plot.degrees, network, 5).patches]
    assert sum(widths) == network.hubs(5)["degree"].sum()
