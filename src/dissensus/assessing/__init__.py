"""A stored model, scored on a second labelled corpus."""
