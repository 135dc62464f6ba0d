"""Roles from the names of columns."""

import re
from collections.abc import Collection, Sequence

from bateia.files import folded

_PAIRS = (
    "source:target src:dst src:dest src:tgt from:to sender:receiver sender:recipient origin:destination "
    "caller:callee u:v i:j node1:node2 nodea:nodeb id1:id2 user1:user2 person1:person2 "
    "origem:destino de:para remetente:destinatario fonte:alvo emissor:receptor"
)
PAIRS = [tuple(pair.split(":")) for pair in _PAIRS.split()]
_ALIASES = {
    "time": "timestamp datetime time t ts starttime timestart tstart start startdate begin onset departure "
    "departuretime date when unixtime unixts createdat sentat datahora tempo instante inicio partida data hora "
    "horario day dia",
    "duration": "duration travel traveltime traversaltime transitiontime duracao tempodeviagem",
    "arrival": "arrival arrivaltime chegada",
    "time_end": "end endtime timeend tend enddate terminus fim termino",
    "label": "label topic hashtag topico assunto rotulo",
}


def named_for(role: str, names: Sequence[str]) -> str | None:
    """The name that best says `role`."""
    by_key = {folded(name): name for name in reversed(names)}
    return next((by_key[alias] for alias in _ALIASES[role].split() if alias in by_key), None)


def named_ends(names: Sequence[str]) -> dict[str, list[str]]:
    """The names that may be the source and the target, by the strongest kind of match that there is.

    A pair such as from and to beats a lone `source`, and a whole name beats a word in it, as in `to_user`.
    """
    for keys_of in (lambda name: {folded(name)}, words_of):
        keys = {name: keys_of(name) for name in names}
        complete = [pair for pair in PAIRS if all(any(word in own for own in keys.values()) for word in pair)]
        ends = {
            role: [name for name in names if keys[name] & {pair[side] for pair in complete or PAIRS}]
            for side, role in enumerate(("source", "target"))
        }
        if all(ends.values()):
            break
    return ends


def words_of(name: str) -> set[str]:
    return {folded(word) for word in re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name)}


def has_word(name: str, words: Collection[str]) -> bool:
    return not words_of(name).isdisjoint(words)
