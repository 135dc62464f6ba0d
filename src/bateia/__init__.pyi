from . import demo as demo
from . import entropy as entropy
from . import files as files
from . import images as images
from . import network as network
from . import table as table
from .core.errors import InputError as InputError
from .report import Findings as Findings
