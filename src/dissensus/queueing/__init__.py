"""What to hand to annotators next: further votes, probable slips, and new texts. See docs/queue.md."""
