"""Diagnostics of the labels: homophily, CCNS, statistics and influence."""
