"""What `import dissensus` offers beyond reading and auditing. Each file is imported on first use."""
