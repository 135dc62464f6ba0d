"""`bateia images`. Importing a module registers its verbs."""

from bateia.cli.images import models
from bateia.cli.images.options import app

__all__ = ["app", "models"]
