"""`bateia table`. Importing a module registers its verbs."""

from bateia.cli.table import exploration, models
from bateia.cli.table.options import app

__all__ = ["app", "exploration", "models"]
