"""From the columns of a file to the numbers that a model takes."""
