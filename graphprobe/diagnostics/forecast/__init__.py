"""The forecast: quick models that stand in for trained ones."""
