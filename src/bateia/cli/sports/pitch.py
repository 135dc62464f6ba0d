"""The verbs on pitch."""
