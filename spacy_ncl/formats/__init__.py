"""Reading tables and notes, and writing tables. Knows nothing of codes or models."""
