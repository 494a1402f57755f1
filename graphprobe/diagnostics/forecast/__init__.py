"""The forecast: closed-form surrogates for trained models."""
