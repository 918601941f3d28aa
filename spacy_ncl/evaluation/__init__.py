"""Metrics and reports. Private."""
