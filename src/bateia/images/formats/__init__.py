"""Folders, zips, IDX files, tables of paths and saved models."""
