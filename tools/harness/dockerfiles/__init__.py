"""Dockerfiles: projects that are really built and started, and public files that are only read."""
