from . import findings as findings
from .linear import LinearModel as LinearModel
from .prediction import load_model as load_model
from .prediction import predict as predict
from .regression import Regression as Regression
from .regression import regress as regress
