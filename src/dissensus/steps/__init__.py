"""The steps of a study. They hand over through MLflow alone, and each does only what is missing."""
