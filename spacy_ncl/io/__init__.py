"""Users' files in, and tables out. Knows nothing of codes or models. Private."""
