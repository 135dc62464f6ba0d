from .verb import pitch as pitch
