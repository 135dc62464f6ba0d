from .clustering import Clustering as Clustering
from .clustering import cluster as cluster
from .entities import one_row_each as one_row_each
from .likeness import Likeness as Likeness
from .likeness import similar as similar
from .profiling import Profile as Profile
from .profiling import profile as profile
