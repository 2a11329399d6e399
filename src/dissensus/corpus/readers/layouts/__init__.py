"""One layout a file. A table layout finds the ballots in a table; a named layout reads its own files."""
