"""`spacy-ncl build`: a model for a user's own vocabulary. Private."""
