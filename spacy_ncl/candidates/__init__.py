"""Candidate generators. Private."""
