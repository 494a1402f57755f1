"""The forecast: closed-form stand-ins for trained models."""
