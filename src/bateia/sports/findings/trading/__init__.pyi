from .verb import exchange as exchange
