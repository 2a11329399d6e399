"""A workbench for text classification when annotators disagree."""
