import importlib
import pkgutil
import re
from collections import Counter

from benchmarks import cases
from tests.verbs import LINES


def test_every_verb_is_timed_on_two_inputs():
    modules = [importlib.import_module(f"{cases.__name__}.{one.name}") for one in pkgutil.iter_modules(cases.__path__)]
    names = [name for module in modules for name, _ in module.cases()]
    inputs = {match.groups() for name in names if (match := re.match(r"(\w+) command (\w+).*: ([^,]+)", name))}
    counts = Counter(f"{area} {verb}" for area, verb, _ in inputs)
    assert [verb for verb in LINES if counts[verb] < 2] == []
    assert len(set(names)) == len(names)
