"""A fitted model in use: as an MLflow model that takes raw text, and on a whole file."""
