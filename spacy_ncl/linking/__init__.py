"""The linker that runs the stages, with its cache and its explanations. Private."""
