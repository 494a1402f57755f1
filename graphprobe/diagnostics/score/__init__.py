"""NetInfoF's score: how much each component tells about labels or links."""
