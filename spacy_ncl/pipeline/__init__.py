"""The spaCy component, its extension and its scorer. Private."""
