"""The only code that talks to the MLflow store. docs/architecture.md lists what is stored."""
