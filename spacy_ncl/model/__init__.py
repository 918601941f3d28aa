"""The model folder, and where a model runs. Private."""
