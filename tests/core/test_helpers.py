import multiprocessing
from datetime import timedelta
from fractions import Fraction

import pytest

from bateia import InputError
from bateia.core.chunks import map_chunks
from bateia.core.spans import describe_seconds, parse_span
from bateia.core.words import listed, percent, rounded


@pytest.mark.parametrize(
    ("span", "minutes"),
    [
        ("30s", Fraction(1, 2)),
        ("15m", 15),
        ("1.5 hours", 90),
        ("1w", 10080),
        (0.1, Fraction(1, 10)),
        (timedelta(1), 1440),
    ],
)
def test_spans_in_a_given_unit(span, minutes):
    assert parse_span(span, "--every", Fraction(60)) == minutes


@pytest.mark.parametrize("span", ["0", "-1d", "1M", "d", "nan", "1e999", "", "9" * 400])
def test_bad_spans_name_their_option(span):
    with pytest.raises(InputError, match="--every cannot be"):
        parse_span(span, "--every")


def test_wording():
    assert list(map(describe_seconds, (0, 0.02, 60, 5400))) == ["0 seconds", "20 milliseconds", "1 minute", "1.5 hours"]
    assert list(map(percent, (0, 1e-5, 0.034, 0.996, 0.9999, 1))) == [
        "0%",
        "under 0.1%",
        "3.4%",
        "99.6%",
        "over 99.9%",
        "100%",
    ]
    assert list(map(rounded, (0.123456, 122672.97))) == ["0.1235", "122,673"]
    assert [listed("abc"[:count]) for count in range(4)] == ["", "a", "a and b", "a, b and c"]


def test_chunks_come_in_order_and_stop_when_abandoned(monkeypatch):
    monkeypatch.setenv("BATEIA_THREADS", "3")
    assert list(map_chunks(abs, range(-50, 0), "")) == list(range(50, 0, -1))
    started = []
    results = map_chunks(started.append, range(1000), "")
    next(results)
    results.close()
    assert len(started) <= 10


def test_chunks_may_be_nested(monkeypatch):
    monkeypatch.setenv("BATEIA_THREADS", "2")
    assert list(map_chunks(lambda size: sum(map_chunks(abs, range(size), "")), range(2, 6), "")) == [1, 3, 6, 10]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_chunks_work_after_a_fork(monkeypatch):
    monkeypatch.setenv("BATEIA_THREADS", "2")

    def work():
        assert sum(map_chunks(abs, range(10), "")) == 45

    work()
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
