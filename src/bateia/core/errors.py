"""The one error that users are meant to see."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the place, the cause and, where there is one, the option that mends it."""


def quoted(value: object) -> str:
    """A user's value as it stands in a message: quoted, on one line, and short."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence, with its leading space, that names what `word` may have meant. Empty if nothing is near."""
    spellings = {name.casefold(): name for name in known}
    near = get_close_matches(word.casefold(), spellings)
    return f" Did you mean {' or '.join(quoted(spellings[name]) for name in near)}?" if near else ""


def require_choice(value: str, choices: Collection[str], option: str) -> None:
    if value not in choices:
        raise InputError(f"{option} cannot be {quoted(value)}. Choose from: {', '.join(choices)}.")


def require_seed(seed: int) -> None:
    if seed < 0:
        raise InputError(f"--seed cannot be {seed}. Give a whole number from 0.")
