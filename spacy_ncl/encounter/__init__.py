"""From a note's mentions to the codes that a coder would report, by the coding guidelines. Private."""
