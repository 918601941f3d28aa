"""Normalisation and query rewriting. Private."""
