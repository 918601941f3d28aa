"""The parts that every way of making a model shares. Private."""
