from . import findings as findings
from .classifier import Classifier as Classifier
from .dataset import ImageSet as ImageSet
from .dataset import from_arrays as from_arrays
from .description import describe as describe
from .embedding import Embedding as Embedding
from .embedding import embed as embed
from .formats.reading import read as read
from .formats.saved import load as load
from .formats.saved import save as save
from .formats.saved import tidy as tidy
from .hardware import is_first_process as is_first_process
from .losses import CorrentropyLoss as CorrentropyLoss
from .losses import MEELoss as MEELoss
from .prediction import Prediction as Prediction
from .prediction import predict as predict
from .recipe import Recipe as Recipe
from .robustness import Stress as Stress
from .robustness import stress as stress
from .training import Training as Training
from .training import train as train

def is_installed() -> bool: ...
