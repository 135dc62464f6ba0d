"""The verbs on exploration."""
