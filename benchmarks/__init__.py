"""Bateia beside its peers. Run with `python3 run.py bench`."""
