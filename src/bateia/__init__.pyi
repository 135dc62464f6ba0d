from . import demo as demo
from . import entropy as entropy
from . import files as files
from . import network as network
from . import sports as sports
from . import table as table
from .core.errors import InputError as InputError
from .report import Findings as Findings
