"""Measurements of spacy-ncl. They are run from a clone, and are not in the wheel."""
