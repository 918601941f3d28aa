"""Finding mentions in a text, and what the text around them says. Works on strings, and knows nothing of spaCy."""
