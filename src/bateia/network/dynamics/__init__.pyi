from .epidemics import spread as spread
from .exposures import encounters as encounters
from .exposures import exposed as exposed
from .exposures import exposure as exposure
from .imitation import adoption as adoption
from .tracking import communities as communities
from .triples import motifs as motifs
