"""The only code that talks to the MLflow store. docs/tracking.md lists what is stored."""
