"""The verbs on dynamics."""
