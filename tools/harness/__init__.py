"""Measures hostfit. `accuracy` and `benchmarks` both stand on `userlands`, and neither on the other."""
