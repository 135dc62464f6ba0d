"""Lists, as users write them."""

from collections.abc import Container, Iterable


def items_of(given: object, whole: Container[str] = ()) -> list[str]:
    """The items of an option that has commas between them, is repeated, or both. Texts in `whole` are not cut.

    >>> items_of("a, b"), items_of(["a,b", 3]), items_of(None), items_of(["Doe, J."], whole={"Doe, J."})
    (['a', 'b'], ['a', 'b', '3'], [], ['Doe, J.'])
    """
    if given is None:
        return []
    texts = map(str, given if isinstance(given, Iterable) and not isinstance(given, str) else [given])
    return [item for text in texts for item in ([text] if text in whole else map(str.strip, text.split(","))) if item]
