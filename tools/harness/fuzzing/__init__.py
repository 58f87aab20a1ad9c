"""Fuzzing of the parsers and the code walk. The targets are in tests/fuzz/targets.cc."""
