"""Annotation files become a corpus; label rules and a split turn it into training sets."""
