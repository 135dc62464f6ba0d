from .described import describe as describe
from .embedded import embed as embed
from .predicted import predict as predict
from .stressed import stress as stress
from .trained import train as train
