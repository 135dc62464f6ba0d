"""Models that forecast each match from the days before it."""
