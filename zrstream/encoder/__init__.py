"""From speech to frames: the acoustic models, and the analysis of one file."""
