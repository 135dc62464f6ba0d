from .fitted import regress as regress
from .predicted import predict as predict
