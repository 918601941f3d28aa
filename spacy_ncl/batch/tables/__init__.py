"""Coding a column of a table. Reading and writing the table are in `io`."""
