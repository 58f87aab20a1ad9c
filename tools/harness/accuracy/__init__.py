"""`tools/accuracy`: hostfit's answers beside the real ones."""
