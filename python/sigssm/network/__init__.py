"""Gene networks: the Network type, with its motifs, filters and exports."""
