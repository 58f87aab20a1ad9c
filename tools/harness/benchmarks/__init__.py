"""`tools/bench`: hostfit's time and memory."""
