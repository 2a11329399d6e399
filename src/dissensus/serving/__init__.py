"""A fitted model as an MLflow model that takes raw text."""
