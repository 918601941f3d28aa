"""Reads a text once: its layout, its sections, and what is asserted of each place in it."""
