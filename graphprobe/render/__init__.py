"""Tables, and the formats that they are drawn in."""
