"""The chapter-specific guidelines (I.C), a file for each group of rules."""
