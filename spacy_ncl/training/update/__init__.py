"""Teaches a finished model new wordings, and checks the result. Private."""
