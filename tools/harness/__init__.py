"""Real userlands, interpreters and wheels, and the measurements of hostfit made with them."""
