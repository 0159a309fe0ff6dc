"""Data for training: small real samples, and readers for the user's own files."""
