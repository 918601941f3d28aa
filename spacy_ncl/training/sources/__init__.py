"""One reader per outside format. Private."""
