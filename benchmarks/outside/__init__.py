"""Checks of `spacy-ncl build` on other people's data. Run them with `spacy project run ncbi` and `... codiesp`."""
