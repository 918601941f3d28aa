"""Makes a new model from a trained one: for another release of its code set, or with the user's own wording."""
