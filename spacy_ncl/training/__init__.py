"""Making models: the readers of sources, the shared parts, and a recipe for each way. Private."""
