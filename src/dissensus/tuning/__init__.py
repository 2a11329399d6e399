"""Optuna searches, and the fitting of one trial."""
