"""Planning, grading and spelling a fix, and laying it into the text."""
