"""Gene networks."""
