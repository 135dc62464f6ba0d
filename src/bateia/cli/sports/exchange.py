"""The verbs on exchange."""
