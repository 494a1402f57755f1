"""Learning from the evidence on pairs: one scorer for any pair, and one for the order of a source's candidates."""
