"""What is said about a study, a registered model or an assessment."""
