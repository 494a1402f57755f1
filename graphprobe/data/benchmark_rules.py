"""What a published link set prescribes beside its split. A reader records each as a `Decision` of the schema."""

OWN_METRIC = "metric"  # with "mrr", each source's stored negatives are its own
HELD_OUT_ROWS = "held_out_rows"  # this many rows at the end are held out; all others train, whichever pair they join
