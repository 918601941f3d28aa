"""Coding whole notes, and writing them as rows, summaries, HTML, FHIR or OMOP. Reading them is in `io`."""
