"""Make the plain table of features for windows, lag columns and several inputs."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sklearn_ice._compute.inputs import Given, Part
from sklearn_ice._compute.options import Options
from sklearn_ice._data import Column, NotNumeric, Table, to_pandas
from sklearn_ice._data.channels import Channel, Move
from sklearn_ice._data.column import boxed, unboxed
from sklearn_ice._data.layout import Block, Frame, Input, InputsTable, Layout, Window
from sklearn_ice._features import MAX_LEVELS, STEP, Domain, Schema, Span, has_lone_levels
from sklearn_ice._grid.dummies import are_dummies
from sklearn_ice._messages import listing
from sklearn_ice._result import Reason

_STEPS = re.compile(r"(.+)\[\s*(-?\d+)?\s*(:)?\s*(-?\d+)?\s*\]")
_FOLLOWS = Reason("follows", "it is an image, a text or the like, and goes along with its row")


class Plain(NamedTuple):
    """X and its reference as tables, and what the options cannot say of their columns."""

    table: Table
    reference: Table
    options: Options  # without what has gone into the tables
    domains: Mapping[int, Domain] = {}
    skipped: Mapping[Hashable, Reason] = {}


def plain_tables(X: Given, reference: Given | None, options: Options, naming: Any) -> Plain:
    """The tables of a call. `naming` holds its arguments that may name a step of a channel."""
    sources = [X] if reference is None else [X, _matched(reference, X)]
    first = X.parts[0].values
    is_table = X.container is None and isinstance(first, Table)
    lags = _lag_groups(first, sources[-1].parts[0].values, options) if is_table else {}
    if is_table and not lags:
        return Plain(first, sources[-1].parts[0].values, options)
    keyed = [options.custom_values, options.special_values, options.categorical_features]
    maker = _Maker(sources, options, list(dict.fromkeys(_names_in([naming, *keyed]))), lags)
    return maker.plain()


def _names_in(argument: Any) -> Iterator[Any]:
    """The texts in an argument that names features, and its pairs of them."""
    if isinstance(argument, str):
        yield argument
    elif isinstance(argument, Mapping):
        yield from _names_in(list(argument))
    elif (
        isinstance(argument, list | tuple | set | np.ndarray | pd.Index) and len(argument) <= 10**4
    ):
        if len(argument) == 2 and all(isinstance(one, str | int) for one in argument):
            yield tuple(argument)
        for one in argument:
            yield from _names_in(one)


def _matched(reference: Given, X: Given) -> Given:
    """The reference, with the inputs of X in their order."""

    def form(part: Part) -> Any:
        return part.values.shape[1:], isinstance(part.values, Table) and part.values.labels

    by_key = {part.key: part for part in reference.parts}
    for part in X.parts:
        other = by_key.get(part.key)
        (shape, labels), (other_shape, other_labels) = form(part), form(other or part)
        if (
            not other
            or shape != other_shape
            or (labels and other_labels and labels != other_labels)
        ):
            what = "columns" if X.container is None and len(shape) == 1 else "inputs and shapes"
            raise ValueError(
                f"reference must have the same {what} as X, in the same order: "
                f"{listing(labels) if labels else shape[0] if len(shape) == 1 else shape}."
            )
    return reference._replace(parts=[by_key[part.key] for part in X.parts])


def _lag_groups(table: Table, reference: Table, options: Options) -> dict[Hashable, list[int]]:
    """The columns of those `feature_groups` that are no dummies."""
    if not isinstance(options.feature_groups, Mapping):
        return {}
    schema = Schema.read(table, options.feature_names, None, options.feature_groups, ())
    groups = [one for one in schema.groups if not are_dummies(one.columns, reference)]
    for group in groups:
        if group.name in schema.names:
            raise ValueError(f"Feature group {group.name!r} has the name of a column. Rename it.")
        if table.is_sparse or not set(group.columns) <= set(table.plain_columns()):
            raise ValueError(
                f"The columns of feature group {group.name!r} are not dummies, nor numbers in a "
                "dense table. Remove the other columns from feature_groups."
            )
    return {group.name: list(group.columns) for group in groups}


@dataclass(eq=False)
class _Series:
    """A channel as the user names it, in X and in the reference."""

    name: Hashable
    part: int
    place: Any  # see `Move`
    channels: list[Channel]
    step_names: tuple[Hashable, ...] = ()  # of lag columns


@dataclass(eq=False)
class _Maker:
    sources: list[Given]  # X, and then any reference
    options: Options
    named: list[Any]
    lags: dict[Hashable, list[int]]
    names: list[Hashable] = field(default_factory=list)  # of the columns so far
    labels: list[Hashable] = field(default_factory=list)
    domains: dict[int, Domain] = field(default_factory=dict)
    skipped: dict[Hashable, Reason] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.columns: list[list[Any]] = [[] for _ in self.sources]
        self.inputs: list[list[Input]] = [[] for _ in self.sources]
        self.series: dict[str, _Series] = {}

    def plain(self) -> Plain:
        X = self.sources[0]
        self._check_by_input()
        for position, part in enumerate(X.parts):
            self._add_input(position, part)
        self._add_steps()
        if not self.names:
            raise ValueError(
                f"X has nothing to vary: its rows have the shape {X.parts[0].values.shape[1:]}. "
                "A feature is a column of a table, or a channel of windows with three axes."
            )
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise ValueError(f"Several features are called {listing(repeated)}. Use feature_names.")
        tables = list(map(self._table, self.sources, self.columns, self.inputs))
        return Plain(tables[0], tables[-1], self._options_left(), self.domains, self.skipped)

    def _check_by_input(self) -> None:
        X = self.sources[0]
        given = self.options.feature_names
        if len(X.parts) > 1 and not isinstance(given, Mapping | None):
            raise ValueError(
                "With several inputs, feature_names is a dict from an input to its names, such as "
                f"{{{X.parts[0].name!r}: [...]}}."
            )
        known = [key for part in X.parts for key in (part.key, part.name, part.position)]
        for argument in (given, self.options.channel_axis):
            if isinstance(argument, Mapping) and (odd := [x for x in argument if x not in known]):
                names = listing(part.name for part in X.parts)
                raise ValueError(f"X has no input {listing(odd)}. Its inputs are {names}.")

    def _add_input(self, position: int, part: Part) -> None:
        """Add one input of each source, with its columns."""
        parts = [source.parts[position] for source in self.sources]
        values = part.values
        start = len(self.names)
        kind: Any = Input
        more: dict[str, Any] = {}
        if isinstance(values, Table):
            kind = Frame
            self._add_columns(part, [_columns_of(one.values) for one in parts], values.labels)
        elif values.ndim <= 2 and not self._is_text(part):
            kind = Block
            self._add_columns(part, [_split(one.values) for one in parts])
        elif values.ndim == 3 and values.dtype.kind in "biuf":
            kind = Window
            more["channel_axis"] = self._channel_axis(part)
        else:
            self.skipped[part.name] = _FOLLOWS
        columns = range(start, len(self.names))
        for inputs, one in zip(self.inputs, parts):
            inputs.append(
                kind(
                    key=one.key, values=one.values, columns=columns, is_tensor=one.is_tensor, **more
                )
            )
        if kind is Window:
            self._add_channels(position, parts, more["channel_axis"])
        for name, lags in self.lags.items():
            self._add_lags(name, lags, [one.values for one in parts])

    def _is_text(self, part: Part) -> bool:
        """Whether an input holds sentences, and not levels."""
        values = part.values
        if not isinstance(values.flat[0], str) or part.name in self.named:
            return False
        if part.expected and part.expected.has_levels:
            return False
        column = Column(values.ravel()[:10_000].astype(object))
        has_spaces = np.mean([" " in str(text).strip() for text in column.factorize()[1]]) > 0.5
        return bool(has_spaces) or values[0].size > 1 or has_lone_levels(column)

    def _given_names(self, part: Part) -> list[Hashable] | None:
        given: Any = self.options.feature_names
        given = part.entry_in(given) if isinstance(given, Mapping) else given
        return None if given is None else [given] if isinstance(given, str) else list(given)

    def _names_for(self, part: Part, count: int, noun: str, labels: Any = None) -> list[Hashable]:
        """The names of an input's columns or channels."""
        if (given := self._given_names(part)) is not None:
            if len(given) != count:
                raise ValueError(
                    f"feature_names has {len(given)} names for {part.name!r}, which has {count} "
                    f"{noun}s. Give one name per {noun}."
                )
            return [x.item() if isinstance(x, np.generic) else x for x in given]
        if labels is not None:
            return list(labels)
        if self.sources[0].container is None:
            return [f"x{j}" for j in range(count)]
        return [part.name] if count == 1 else [f"{part.name}[{j}]" for j in range(count)]

    def _add_columns(self, part: Part, columns: list[list[Any]], labels: Any = None) -> None:
        names = self._names_for(part, len(columns[0]), "column", labels)
        self.names += names
        self.labels += labels if labels and self.lags else names
        for own, more in zip(self.columns, columns):
            own += more

    def _channel_axis(self, part: Part) -> int:
        given = self.options.channel_axis
        given = part.entry_in(given) if isinstance(given, Mapping) else given
        if given is not None:
            if given not in (1, 2, -1, -2):
                raise ValueError(f"channel_axis must be 1 or 2 (or -2 or -1); got {given!r}.")
            return int(given) % 3
        if part.expected and part.expected.has_channels_last:
            return 2
        names = self._given_names(part)
        fitting = [axis for axis in (1, 2) if names and part.values.shape[axis] == len(names)]
        if len(fitting) != 1:
            raise ValueError(
                f"It is unclear which axis of {part.name!r}, of shape {part.values.shape}, holds "
                "the channels. Pass channel_axis=-1 for (rows, steps, channels), or channel_axis=1 "
                "for (rows, channels, steps)."
            )
        return fitting[0]

    def _add_channels(self, position: int, parts: list[Part], axis: int) -> None:
        first = parts[0]
        mask_value = first.expected.mask_value if first.expected else None
        windows = [np.moveaxis(part.values, axis, 0) for part in parts]
        masked = [None if mask_value is None else (x == mask_value).all(axis=0) for x in windows]
        for place, name in enumerate(self._names_for(first, len(windows[0]), "channel")):
            channels = [self._channel(name, x[place], mask) for x, mask in zip(windows, masked)]
            self._add_series(_Series(name, position, place, channels))

    def _add_lags(self, name: Hashable, columns: list[int], tables: list[Table]) -> None:
        try:
            channels = [self._channel(name, table.to_floats(columns), None) for table in tables]
        except NotNumeric as error:
            raise ValueError(f"The reference does not match X: {error}.") from None
        step_names = tuple(self.names[j] for j in columns)
        for step, column in enumerate(columns):
            self.domains[column] = Domain(span=Span(name, step, step + 1, is_whole=False))
        self._add_series(_Series(name, 0, columns, channels, step_names))

    def _channel(self, name: Hashable, values: np.ndarray, is_masked: Any) -> Channel:
        """A channel whose padding is that of the network, and its own `special_values`."""
        specials = self.options.special_values
        if not (isinstance(specials, Mapping) and name in specials):
            return Channel(values, is_masked)
        codes = np.ravel(specials[name]).astype(values.dtype if values.dtype.kind == "f" else float)
        is_special = np.isin(values, codes)
        return Channel(values, is_special if is_masked is None else is_special | is_masked)

    def _add_series(self, series: _Series) -> None:
        self.series[str(series.name)] = series
        self._add_move(series.name, series, range(series.channels[0].values.shape[1]))

    def _add_steps(self) -> None:
        """Add a column for each step or run of steps that was named, and for a pair with steps."""
        names = [name for name in self.named if isinstance(name, str)]
        for pair in (name for name in self.named if isinstance(name, tuple) and STEP.name in name):
            key = pair[pair[0] == STEP.name]
            key = self.names[key] if isinstance(key, int) and key < len(self.names) else key
            if (series := self.series.get(str(key))) and STEP.name not in self.names:
                n_steps = series.channels[0].values.shape[1]
                names += [f"{key}[{step}]" for step in range(-n_steps, 0)]
        for name in names:
            found = _STEPS.fullmatch(name)
            if found and found[1] in self.series and name not in self.names:
                series = self.series[found[1]]
                self._add_move(name, series, _steps(found, series.channels[0].values.shape[1]))

    def _add_move(self, name: Hashable, series: _Series, steps: range) -> None:
        """Add a column that moves some steps of a channel."""
        declared = self.options.categorical_features
        has_levels = series.name in _names_in(declared) if declared is not None else False
        most = MAX_LEVELS if has_levels else 2
        distinct = np.unique(np.concatenate([one.distinct(most) for one in series.channels]))
        is_set = has_levels or len(distinct) == 2
        column = len(self.names)
        self.names.append(name)
        self.labels.append(name)
        for columns, inputs, channel in zip(self.columns, self.inputs, series.channels):
            own = channel.summary(steps, has_levels)
            columns.append(own)
            move = Move(column, channel, series.place, steps, own, is_set)
            inputs[series.part] = replace(one := inputs[series.part], moves=(*one.moves, move))
        span = Span(series.name, steps.start, steps.stop, name == series.name, series.step_names)
        levels = tuple(distinct.astype(float).tolist()) if is_set else ()
        self.domains[column] = Domain(has_levels=is_set, order=levels, levels=levels, span=span)

    def _table(self, source: Given, columns: list[Any], inputs: list[Input]) -> InputsTable:
        indexes = [x.values.native.index for x in source.parts if getattr(x.values, "has_index", 0)]
        n_rows = len(source.parts[0].values)
        own = [index for index in indexes if not index.equals(pd.RangeIndex(n_rows))] or indexes
        if not all(index.equals(own[0]) for index in own):
            raise ValueError(
                "The frames among the inputs have different indexes, so it is unclear whether "
                "their rows belong together. Give them one index."
            )
        frame = pd.DataFrame(dict(enumerate(map(boxed, columns))))
        frame.columns = pd.Index(self.labels, tupleize_cols=False)
        frame.index = own[0] if own else frame.index
        layout = Layout(tuple(inputs), source.container, bool(own))
        return InputsTable(frame, layout, np.arange(n_rows))

    def _options_left(self) -> Options:
        """The options, with nothing that is about whole inputs or channels."""
        options = self.options

        def without(given: Any, keys: Any) -> Any:
            is_dict = isinstance(given, Mapping)
            return {key: x for key, x in given.items() if key not in keys} if is_dict else given

        return replace(
            options,
            feature_names=self.names,
            feature_groups=without(options.feature_groups, self.lags),
            special_values=without(options.special_values, [x.name for x in self.series.values()]),
        )


def _columns_of(table: Table) -> list[Any]:
    if table.labels is None:
        return _split(table.native)
    return [unboxed(series) for _, series in to_pandas(table.native).items()]


def _split(array: np.ndarray) -> list[np.ndarray]:
    columns = array.reshape(len(array), -1).T
    return list(columns.astype(object) if array.dtype.kind in "US" else columns)


def _steps(found: re.Match[str], n_steps: int) -> range:
    """The steps that a name such as "temp[-6:]" stands for."""
    start, stop = (None if text is None else int(text) for text in found.group(2, 4))
    steps = range(0)
    if found[3]:
        steps = range(n_steps)[slice(start, stop)]
    elif start is not None and stop is None and -n_steps <= start < n_steps:
        steps = range(start % n_steps, start % n_steps + 1)
    if not steps:
        raise ValueError(
            f"{found[0]!r} names no step: {found[1]!r} has {n_steps}. Write one as "
            f"'{found[1]}[-1]', or a run of them as '{found[1]}[-3:]'."
        )
    return steps
