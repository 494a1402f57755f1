"""All the diagnostics of a graph, or of several, on one page."""
