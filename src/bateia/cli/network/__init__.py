"""`bateia network`. Importing a module registers its verbs."""

from bateia.cli.network import dynamics, measures, streams
from bateia.cli.network.options import app

__all__ = ["app", "dynamics", "measures", "streams"]
