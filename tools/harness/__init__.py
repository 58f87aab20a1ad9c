"""The code behind tools/accuracy, bench, fuzz and generate. tools/README.md names its parts."""
