"""The direct network: which gene's past predicts which gene's change."""
