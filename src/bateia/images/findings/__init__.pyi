from .queries import describe as describe
from .queries import embed as embed
from .queries import predict as predict
from .stressed import stress as stress
from .trained import train as train
