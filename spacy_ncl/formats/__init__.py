"""Tables and notes in, coded results out. Private."""
