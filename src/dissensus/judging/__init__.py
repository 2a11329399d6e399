"""Whether an outside labeller can stand in for the annotators. See docs/judge.md."""
