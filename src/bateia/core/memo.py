"""Results that are kept with the object that they came from."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

Owner = TypeVar("Owner")
Derived = TypeVar("Derived")


def remembered(derive: Callable[[Owner], Derived]) -> Callable[[Owner], Derived]:
    """Keep what `derive` makes of an object while that lives, since the parts of a report ask for the same things."""
    made: WeakKeyDictionary[Owner, Derived] = WeakKeyDictionary()

    @wraps(derive)
    def lookup(owner: Owner) -> Derived:
        if owner not in made:
            made[owner] = derive(owner)
        return made[owner]

    return lookup
