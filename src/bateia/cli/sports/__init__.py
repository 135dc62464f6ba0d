"""`bateia sports`. Importing a module registers its verbs."""

from bateia.cli.sports import exchange, matches, pitch
from bateia.cli.sports.options import app

__all__ = ["app", "exchange", "matches", "pitch"]
