"""Learning to spell from a few transcribed minutes."""
