"""Check a student's backpropagation, as code (`grader`) or as arithmetic (`marking`)."""
