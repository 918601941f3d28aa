"""Coding whole tables and folders of notes. Private."""
