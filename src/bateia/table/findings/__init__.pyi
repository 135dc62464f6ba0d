from .clustered import cluster as cluster
from .compared import compare as compare
from .fitted import regress as regress
from .neighbours import similar as similar
from .predicted import predict as predict
from .profiled import profile as profile
