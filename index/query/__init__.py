"""Answers from the published snapshot."""
