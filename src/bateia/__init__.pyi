from . import demo as demo
from . import files as files
from . import images as images
from . import network as network
from .core.errors import InputError as InputError
from .report import Findings as Findings
