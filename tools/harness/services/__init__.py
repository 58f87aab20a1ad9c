"""Service images: their recipes, how they are built and stored, and how they are really started."""
