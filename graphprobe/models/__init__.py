"""Trained models, which check what the diagnostics predict."""
