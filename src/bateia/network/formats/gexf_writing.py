"""Writing dynamic GEXF 1.2. NetworkX reads it too, unless it has times of day."""

import numpy as np
import polars as pl

from bateia.core.arrays import Ints
from bateia.core.errors import InputError, quoted
from bateia.core.memo import remembered
from bateia.network.formats.gexf import EVENTS_TITLE, EVENTS_VERSION
from bateia.network.temporal import TemporalNetwork

_NAMESPACE = "http://www.gexf.net/1.2draft"
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"


def to_gexf(net: TemporalNetwork) -> bytes:
    """The network as dynamic GEXF, for Gephi's timeline. `network.read` gives the same events back.

    Each linked pair is an edge, weighted by its events, whose spells are the times at which any is under way.
    A node lasts from its first event to its last.
    """
    attributes = [name for name in net.nodes.columns[1:] if name != "name"]
    titles = _escaped(pl.Series(attributes, dtype=pl.String))
    declared = "".join(f'<attribute id="a{i}" title="{title}" type="string"/>' for i, title in enumerate(titles))
    time_format = _time_format(net)
    ids = _escaped(net.nodes["node"])
    edges, has_events = _edges(net, ids)
    events = f'<attribute id="events" title="{EVENTS_TITLE} {EVENTS_VERSION} {net.kind}" type="string"/>'
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<gexf xmlns="{_NAMESPACE}" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" '
        f'xsi:schemaLocation="{_NAMESPACE} {_NAMESPACE}/gexf.xsd" version="1.2">',
        "<meta><creator>Bateia</creator></meta>",
        f'<graph mode="dynamic" defaultedgetype="{"" if net.directed else "un"}directed" timeformat="{time_format}">',
        f'<attributes class="node" mode="static">{declared}</attributes>' if attributes else "",
        f'<attributes class="edge" mode="static">{events}</attributes>' if has_events else "",
        f"<nodes>\n{_nodes(net, ids, attributes)}\n</nodes>",
        f"<edges>\n{edges}\n</edges>",
        "</graph>\n</gexf>\n",
    ]
    return "\n".join(filter(None, lines)).encode()


def _nodes(net: TemporalNetwork, ids: pl.Series, attributes: list[str]) -> str:
    source, target, start, end = net.events
    first, last = np.full(net.node_count, start[-1]), np.zeros(net.node_count, np.int64)
    for side in (source, target):
        np.minimum.at(first, side, start)
        np.maximum.at(last, side, end)
    names = _escaped(net.nodes["name"]).fill_null(ids) if "name" in net.nodes else ids
    cells = [f'<attvalue for="a{i}" value="' + _escaped(net.nodes[name]) + '"/>' for i, name in enumerate(attributes)]
    values = pl.concat_str(pl.lit("<attvalues>"), *cells, pl.lit("</attvalues>"), ignore_nulls=True)
    template = '<node id="{}" label="{}" start="{}" end="{}">{}</node>'
    parts = ids, names, _written(net, first), _written(net, last), values if attributes else pl.lit("")
    return str(pl.select(pl.format(template, *parts).str.join("\n")).item())


def _edges(net: TemporalNetwork, ids: pl.Series) -> tuple[str, bool]:
    """The edge elements, and whether any needs its events listed beside its spells."""
    source, target, start, end = net.events
    pair = source.astype(np.int64) * net.node_count + target
    events = pl.DataFrame({"pair": pair, "start": start, "end": end})
    events = events.with_columns(topic=pl.lit(None, pl.String) if net.labels is None else net.labels)
    events = events.sort("pair", maintain_order=True)
    # Gephi refuses spells that overlap or touch, so those are merged.
    covered = pl.col("end").cum_max().over("pair")
    opens = (pl.col("pair") != pl.col("pair").shift()) | (pl.col("start") > pl.col("covered").shift())
    events = events.with_columns(covered=covered).with_columns(opens=opens.fill_null(True))
    spells = events.filter("opens").with_columns(events.filter(pl.col("opens").shift(-1, fill_value=True))["covered"])
    bounds = (_written(net, spells[column].to_numpy()) for column in ("start", "covered"))
    spells = spells.select("pair", spells=pl.format('<spell start="{}" end="{}"/>', *bounds))
    edges = spells.group_by("pair", maintain_order=True).agg(pl.col("spells").str.join(""))
    weights = events["pair"].unique_counts()
    is_lossy = ~pl.col("opens") | pl.col("topic").is_not_null() | (net.kind == "travel")
    listed = _listed(net, events.filter(pl.col("pair").is_in(pl.col("pair").filter(is_lossy).implode())))
    edges = edges.join(listed, on="pair", how="left", maintain_order="left")
    ends = (ids[side] for side in np.divmod(edges["pair"].to_numpy(), net.node_count))
    template = '<edge id="{}" source="{}" target="{}" weight="{}">{}<spells>{}</spells></edge>'
    elements = pl.format(template, pl.int_range(pl.len()), *ends, weights, pl.col("events").fill_null(""), "spells")
    return edges.select(elements.str.join("\n")).item(), listed.height > 0


def _listed(net: TemporalNetwork, events: pl.DataFrame) -> pl.DataFrame:
    """For each pair, an attribute with the start, end and topic of its events, as JSON."""
    topic = pl.struct("topic").struct.json_encode().str.strip_prefix('{"topic":').str.strip_suffix("}")
    bounds = (_written(net, events[column].to_numpy()) for column in ("start", "end"))
    lists = events.select("pair", events=pl.format('["{}","{}",{}]', *bounds, topic))
    lists = lists.group_by("pair", maintain_order=True).agg(pl.col("events").str.join(","))
    template = '<attvalues><attvalue for="events" value="[{}]"/></attvalues>'
    return lists.with_columns(events=pl.format(template, _escaped(lists["events"])))


@remembered
def _time_format(net: TemporalNetwork) -> str:
    dtype = net.clock.times(net.events.start[:1]).dtype
    if dtype != pl.Datetime:
        return "integer" if dtype.is_integer() else "double"
    times = net.clock.times(np.r_[net.events.start, net.events.end])
    return "date" if not net.clock.timezone and (times.dt.truncate("1d") == times).all() else "dateTime"


def _written(net: TemporalNetwork, ticks: Ints) -> pl.Series:
    times = net.clock.times(ticks)
    if times.dtype != pl.Datetime:
        return times.cast(pl.String)
    if _time_format(net) == "date":
        return times.dt.to_string("%Y-%m-%d")
    if net.clock.timezone and (times.dt.base_utc_offset().dt.total_seconds() % 60 != 0).any():
        times = times.dt.convert_time_zone("UTC")  # XML's offsets have no seconds, as local mean times did.
    return times.dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + ("%:z" if net.clock.timezone else ""))


def _escaped(text: pl.Series) -> pl.Series:
    if len(illegal := text.filter(text.str.contains(_NOT_XML))):
        raise InputError(f"XML cannot hold the control character in {quoted(illegal[0])}. Remove it from the input.")
    return text.str.replace_many(list(_ESCAPES), list(_ESCAPES.values()))
