"""The spacy-ncl command. Private."""
