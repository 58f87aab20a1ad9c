"""Differential tests: what hostfit predicts, against what real dynamic loaders do with the same files."""
