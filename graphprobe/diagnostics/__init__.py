"""Measures that need no training."""
