"""The studies of the two papers, rerun on open data. See docs/how-it-works/studies.md."""
