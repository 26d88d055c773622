"""Simulated studies: their generators, and the files that the dashboard opens on."""
