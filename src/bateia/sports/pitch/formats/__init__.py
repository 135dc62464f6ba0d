"""Reading events and tracking data: the files of providers through kloppy, and plain tables."""
