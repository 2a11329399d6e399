"""Study files: their schema, and the bundled ones."""
