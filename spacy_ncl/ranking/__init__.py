"""Ranking features, rankers and calibration. Private."""
