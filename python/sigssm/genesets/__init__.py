"""Gene sets, such as pathways: which of them a list of genes falls in, and how they respond."""

from sigssm.genesets.counting import breakdown, enrichment, up_and_down
from sigssm.genesets.sets import SetSource, read

__all__ = ["SetSource", "breakdown", "enrichment", "read", "up_and_down"]
