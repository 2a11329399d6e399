"""What follows from predictions and votes: a study's results or a second corpus in, tidy rows out."""
