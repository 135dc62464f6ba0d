"""One module per area, each with a function `cases()`."""
