"""`dissensus predict`: a file of texts goes through a model, chunk by chunk, into a file of answers."""
