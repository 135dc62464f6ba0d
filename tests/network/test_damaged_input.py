"""Whatever is done to a file or an option, a result or an `InputError` comes out."""

import os
import random
import re
import warnings

import pytest

from bateia import InputError, network
from tests.network.test_documents import EXPORTED, gexf

ROUNDS = int(os.environ.get("BATEIA_FUZZ_ROUNDS", "40"))
NODES = (
    '<node id="a" start="0" end="10"><attvalues><attvalue for="0" value="x"/></attvalues></node><node id="b" end="8"/>'
)
EDGES = (
    '<edge source="a" target="b" intervals="&lt;[1.0, 2.0]; [4.0, Infinity]&gt;"/><edge source="b" target="a"/>'
    '<edge source="b" target="c" type="undirected"><spells><spell start="3" end="5"/><spell timestamp="7"/></spells>'
    '</edge><edge source="c" target="a"><attvalues><attvalue for="weight" value="2" start="1" end="3"/>'
    "</attvalues></edge>"
)
DECLARED = (
    '<attributes class="node"><attribute id="0" title="role" type="long"><default>1</default></attribute></attributes>'
)
SAMPLES = {
    "gexf": gexf(EDGES, NODES, attributes=DECLARED),
    "export": EXPORTED,
    "json": '{"a": {"b": [[0, 20], [60, 80]], "c": []}, "b": {"c": [[40, 40.5]]}}',
    "layout": "20 1 2 x y\n40 2 3 y y\n80 3 1 y x\n",
    "numbers": "source,target,time,duration\na,b,1.5,2\nb,c,4e0,0.25\nc,a,7,1\n",
    "unix": "source,target,time,end\na,b,1700000000,1700000060\nb,c,1700000030,1700000090\n",
    "readings": "source,target,time,duration\na,b,9:05:00,0:10:00\nb,c,10:00,0:00:30.5\n",
    "dates": "source,target,start,end\na,b,2024-03-30 10:00,2024-03-31 12:00\nb,c,2024-03-31 11:00,2024-04-01 00:00\n",
    "split": "source,target,date,time,end\na,b,30/03/2024,10:00,11:00\nb,c,31/03/2024,11:30,12:00\n",
}
ABSURD = [
    *(
        "",
        " ",
        "0",
        "-1",
        "NaN",
        "sNaN",
        "inf",
        "-Infinity",
        "null",
        "[]",
        "{}",
        "true",
        "n/a",
        "٣",
        "²",
        "0x10",
        "1,5",
    ),
    *("1e999999999", "1e-999999999", "1e18", "-1e18", "1e-18", "1e-36", "9" * 19, "9" * 400, "0." + "0" * 40 + "1"),
    *(str(2**63 - 1), str(-(2**63)), str(2**61), "0001-01-01", "9999-12-31 23:59", "2024-02-30", "1677-01-01"),
    *("2024-03-31T01:30:00.123456789Z", "25:61", "999999:00:00", "20240131", "1e99d", "1e-99s", "9" * 5000),
]
OPTIONS = ("origin", "time_unit", "timezone", "start", "end", "step", "min_exposure")
_FIELD = re.compile(r'[^,"\n\[\]{}<>=]+')


def damaged(text, chance):
    for _ in range(chance.choice([1, 1, 2])):
        fields = list(_FIELD.finditer(text)) if "," in text or "<" in text else list(re.finditer(r"\S+", text))
        if not fields:
            break
        one, other, at = chance.choice(fields), chance.choice(fields), chance.randrange(len(text))
        before, after = text[: one.start()], text[one.end() :]
        text = chance.choice(
            [
                text[:at],
                text[:at] + text[at + 1 :],
                text[:at] + chr(chance.randrange(256)) + text[at + 1 :],
                before + other[0] + after,
                *[before + chance.choice(ABSURD) + after] * 5,
            ]
        )
    return text


@pytest.mark.parametrize("name", SAMPLES)
def test_damage(name, save):
    read = 0
    for seed in range(ROUNDS):
        chance, text, options = random.Random(f"{name} {seed}"), SAMPLES[name], {}
        if seed % 4:
            text = damaged(text, chance)
        if seed % 4 < 2:
            choices = [*ABSURD, *["Europe/Lisbon", "1s", "2024-03-30", "d"] * 6]
            options = {option: chance.choice(choices) for option in chance.sample(OPTIONS, chance.choice([1, 1, 2]))}
        try:
            with warnings.catch_warnings(action="error", category=RuntimeWarning):
                net = network.read(save(text), **options)
                network.findings.paths(net, net.nodes["node"][0])
                network.to_gexf(net)
            read += 1
        except InputError:
            pass
        except BaseException as error:
            error.add_note(f"{text!r} {options}")
            raise
    assert 0 < read < ROUNDS
