"""Real root file systems, interpreters and wheels, and what really happens when they meet."""
