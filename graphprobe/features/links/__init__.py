"""Evidence on pairs of nodes: paths, similarities, repeats and degrees, and the candidates that they suggest."""
