"""Write the two reference pages from the docstrings: python3 run.py reference"""

import inspect
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from types import ModuleType

import bateia
from bateia.cli.main import app

_MADE = "Built from the docstrings by `python3 run.py reference`."
_AREAS = ("network", "sports", "table", "entropy", "images")


def pages():
    return {"commands.md": commands_page(), "library.md": library_page()}


def commands_page():
    verbs = dict(_verbs(app, "bateia"))
    groups = {name: _option_groups(verb) for name, verb in verbs.items()}
    users = defaultdict(list)
    for name, own in groups.items():
        for group in own.items():
            users[group].append(name)
    shared = {}
    for (title, table), names in users.items():
        if len(names) > 1 and title not in ("Arguments", "Parameters"):
            shared[title, table] = f"{title} ({names[0].split(maxsplit=1)[1]})" if title in shared.values() else title
    parts = ["# Commands", f"{_MADE} `bateia AREA VERB --help` says the same."]
    for name, verb in verbs.items():
        parts += [f"## {name}", _paragraphs(verb.default_command)[0]]
        own = [table for title, table in groups[name].items() if (title, table) not in shared]
        parts += [_table("\n".join(own))] if own else []
        links = [_link(shared[group]) for group in groups[name].items() if group in shared]
        parts += [f"Also: {', '.join(links)}."] if links else []
    parts.append("## Shared options")
    for (_, table), heading in shared.items():
        parts += [f"### {heading}", _table(table)]
    return "\n\n".join(parts) + "\n"


def _verbs(parent, name):
    if parent.default_command:
        yield name, parent
    for word in parent:
        if not word.startswith("-"):
            yield from _verbs(parent[word], f"{name} {word}")


def _option_groups(verb):
    rows = defaultdict(list)
    for argument in verb.assemble_argument_collection(default_parameter=app.default_parameter, parse_docstring=True):
        if argument.show:
            choices = argument.get_choices()
            text = " ".join((argument.parameter.help or "").split()).replace("|", r"\|")
            text += f" One of: {', '.join(choices)}." if choices else ""
            default = argument.field_info.default
            is_shown = isinstance(default, str | int | float) and not isinstance(default, bool)
            cells = [", ".join(f"`{name}`" for name in argument.names), str(default) if is_shown else "", text]
            rows[argument.parameter.group[0].name].append(f"| {' | '.join(cells)} |")
    return {title: "\n".join(lines) for title, lines in rows.items()}


def _table(rows):
    return f"| Option | Default | Meaning |\n|---|---|---|\n{rows}"


def _link(heading):
    return f"[{heading}](#{re.sub(r'[()]', '', heading).lower().replace(' ', '-')})"


def library_page():
    parts = ["# Library", f"{_MADE} `help()` adds the examples, and an editor the types."]
    seen = set()
    for module in (bateia, *(inner for area in _AREAS for inner in _with_submodules(getattr(bateia, area)))):
        entries = []
        for name in sorted(module.__all__, key=str.lower):
            member = getattr(module, name)
            if (inspect.isclass(member) or inspect.isfunction(member)) and member not in seen:
                seen.add(member)
                entries += [f"### `{name}{_parameters(member)}`", *_paragraphs(member), *_members(member)]
        parts += [f"## {module.__name__}", *entries] if entries else []
    return "\n\n".join(parts) + "\n"


def _with_submodules(module):
    return [module, *(inner for name in module.__all__ if isinstance(inner := getattr(module, name), ModuleType))]


def _parameters(member):
    if inspect.isclass(member) and "__init__" not in vars(member):
        return ""
    signature = inspect.signature(member)
    bare = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in signature.parameters.items()
        if name != "self" and not name.startswith("_")
    ]
    return re.sub(r"=<[^>]*>", "=…", str(inspect.Signature(bare)))


def _paragraphs(member):
    """A docstring as Markdown, without its examples."""
    paragraphs = []
    for text in inspect.cleandoc(member.__doc__ or "").split("\n\n"):
        if section := re.match(r".+\n-{3,}\n", text):
            items = re.split(r"\n(?=\S)", text[section.end() :])
            names_and_words = (item.partition("\n") for item in items)
            text = "\n".join(f"- `{name}`: {' '.join(words.split())}" for name, _, words in names_and_words)
        if text and ">>>" not in text and not text.startswith(f"{getattr(member, '__name__', '')}("):
            paragraphs.append(text)
    return paragraphs


def _members(owner):
    lines = []
    bases = [base for base in getattr(owner, "__mro__", ()) if base.__module__.startswith("bateia")]
    described = {name: member for base in reversed(bases) for name, member in vars(base).items() if member.__doc__}
    for name, member in described.items():
        is_property = isinstance(member, property | cached_property)
        is_method = inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)
        if not name.startswith("_") and (is_property or is_method):
            call = "" if is_property else _parameters(getattr(owner, name))
            lines.append(f"- `.{name}{call}`: {' '.join(_paragraphs(member)[0].split())}")
    return ["\n".join(lines)] if lines else []


if __name__ == "__main__":
    for file, page in pages().items():
        Path(__file__).with_name(file).write_text(page, "utf-8")
