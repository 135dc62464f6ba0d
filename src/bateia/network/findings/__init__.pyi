from .overview import report as report
from .queries import centrality as centrality
from .queries import paths as paths
from .queries import reach as reach
