import io

import pytest

from bateia.files import opening


@pytest.mark.parametrize(("cell", "first_block"), [('5" disk', 'a,5" disk\n'), ('"5 ""in', 'a,"5 ""in\nb"\n')])
def test_only_an_open_cell_holds_a_block_back(monkeypatch, cell, first_block):
    monkeypatch.setattr(opening, "BLOCK_BYTES", 10)
    stream = io.BufferedReader(io.BytesIO(f'a,{cell}\nb"\nc,a long last line\n'.encode()))
    assert next(opening.text_blocks(stream, "log")) == first_block
