"""`tools/accuracy unchanged REV`: what the program says now, beside what a revision of it said."""
