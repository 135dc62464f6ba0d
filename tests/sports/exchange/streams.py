"""Small streams, written by the update."""

import io
import json
import tarfile

START = 1_700_000_000  # 2023-11-14 22:13:20 UTC. The markets are due 600 s later.


def define(status="OPEN", runners=("ACTIVE",) * 3, **fields):
    listed = [
        {"id": number} | (each if isinstance(each, dict) else {"status": each})
        for number, each in enumerate(runners, 1)
    ]
    usual = {"marketTime": "2023-11-14T22:23:20.000Z", "marketType": "WIN", "marketBaseRate": 5, "bspMarket": True}
    return {"marketDefinition": usual | {"status": status, "runners": listed} | fields}


def change(runner=1, **fields):
    return {"rc": [{"id": runner, **fields}]}


def closed(*results, **fields):
    return define("CLOSED", results or ("WINNER", "LOSER", "LOSER"), **fields)


def text(*updates, market="1.1"):
    lines = ({"op": "mcm", "pt": round(1000 * (START + at)), "mc": [{"id": market, **each}]} for at, each in updates)
    return "".join(json.dumps(line) + "\n" for line in lines)


def tar_of(members, mode="w"):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=mode) as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            if data is None:
                info.type, info.linkname = tarfile.SYMTYPE, "elsewhere"
            info.size = len(data or b"")
            archive.addfile(info, io.BytesIO(data or b""))
    return content.getvalue()
