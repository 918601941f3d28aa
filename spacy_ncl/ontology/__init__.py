"""The concept tree, code spelling and defaults. Private."""
