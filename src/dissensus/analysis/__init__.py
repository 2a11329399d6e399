"""What follows from a study's predictions and votes: StudyResults in, tidy rows out."""
