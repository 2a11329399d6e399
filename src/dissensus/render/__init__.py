"""Tables, figures, pages and number formats, for any report."""
