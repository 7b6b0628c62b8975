"""The attributes that code written for scikit-learn's display reads. Most are made when read."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from sklearn_ice._analysis.comparison import Comparison
from sklearn_ice._plot.compute import Undrawn
from sklearn_ice._plot.curves import PanelArtists
from sklearn_ice._plot.layout import Layout
from sklearn_ice._result import ICEResult
from sklearn_ice._scene import Contents, contents_of, kinds_for, results_of


class DisplayAttributes:
    """See `ICEDisplay`."""

    result: ICEResult | Comparison
    kind: str | Sequence[str]
    _undrawn: Undrawn | None = None

    def _describe(
        self,
        layout: Layout,
        artists: list[PanelArtists],
        contents: Contents,
        kinds: list[str],
        n_curves: int,
    ) -> None:
        """The attributes are those of the last figure."""
        if contents != vars(self).get("_contents"):
            for name in ("features", "is_categorical", "deciles", "pd_results"):
                vars(self).pop(name, None)
        self._contents = contents
        self.figure_ = layout.figure
        self.axes_ = layout.axes
        self.bounding_ax_ = layout.bounding_ax
        panels = iter(artists)
        self._artists = [PanelArtists() if one is None else next(panels) for one in self.axes_.flat]
        self._n_curves = None if set(kinds) == {"average"} else n_curves
        self._has_both = "both" in kinds
        self.contours_ = self._per_panel("contours")
        self.bars_ = self._per_panel("bars")
        self.heatmaps_ = self._per_panel("heatmap")
        self.deciles_vlines_ = self._per_panel("deciles_vlines")
        self.deciles_hlines_ = self._per_panel("deciles_hlines")
        vars(self).pop("lines_", None)

    @property
    def _first(self) -> ICEResult:
        return results_of(self.result)[0]

    def _kinds(self, contents: Contents) -> list[str]:
        """A list of kinds belongs to the result's own entries, whichever of them are drawn."""
        if isinstance(self.kind, str):
            return kinds_for(self.kind, contents.entries)
        entries = contents_of(results_of(self.result)).entries
        kinds = kinds_for(self.kind, entries)
        if entries == contents.entries:
            return kinds
        by_entry = dict(zip(entries, kinds))
        return kinds_for([by_entry.get(one, "both") for one in contents.entries], contents.entries)

    def _per_panel(self, artist: str) -> np.ndarray:
        artists = (getattr(panel, artist) for panel in self._artists)
        return np.fromiter(artists, dtype=object).reshape(self.axes_.shape)

    @cached_property
    def lines_(self) -> np.ndarray:
        found = [panel.lines() for panel in self._artists]
        is_alone = isinstance(self.result, ICEResult)
        n_slots = max(1, *map(len, found))
        if is_alone and self._n_curves is not None:
            n_slots = self._n_curves + self._has_both
            if n_slots == 2 and self._first.sample.n_evaluated == 1:  # it is its own average
                found = [
                    lines * 2 if one.curves else lines for lines, one in zip(found, self._artists)
                ]
        lines = np.empty((len(found), n_slots), dtype=object)
        for slots, own in zip(lines, found):
            slots[: len(own)] = own
        is_flat = is_alone and self._n_curves is None
        return lines.reshape(self.axes_.shape if is_flat else (*self.axes_.shape, -1))

    @cached_property
    def _contents(self) -> Contents:
        return contents_of(results_of(self.result))

    def _position(self, name: Hashable) -> int:
        return self._names.index(name)

    @cached_property
    def _names(self) -> list[Hashable]:
        sample = self._first.sample
        sides = (name for pair in self._first.pairs for name in pair)
        return list(
            dict.fromkeys([*sample.schema.names, *sample.columns["feature_groups"], *sides])
        )

    @cached_property
    def feature_names(self) -> list[Hashable]:
        return list(self._names)

    @cached_property
    def features(self) -> list[tuple[int, ...]]:
        return [tuple(map(self._position, entry)) for entry in self._contents.entries]

    @cached_property
    def is_categorical(self) -> list[tuple[bool, ...]]:
        return [
            tuple(axis.is_categorical for axis in self._first.axes_of(entry))
            for entry in self._contents.entries
        ]

    @cached_property
    def deciles(self) -> dict[int, np.ndarray]:
        found = (
            (name, axis.deciles)
            for entry in self._contents.entries
            for name, axis in zip(entry, self._first.axes_of(entry))
        )
        return {self._position(name): deciles for name, deciles in found if deciles is not None}

    @cached_property
    def target_idx(self) -> int:
        if self._undrawn:
            return self._undrawn.target_idx
        return self._first.untrimmed.outputs[0] if self._first.untrimmed else 0

    @cached_property
    def pd_results(self) -> Any:
        if isinstance(self.result, Comparison):
            return {model: self._pd_results(result) for model, result in self.result.items()}
        if self._undrawn is None:
            return self._pd_results(self.result.untrimmed or self.result)
        whole = self._undrawn.result
        return self._pd_results(whole() if callable(whole) else whole)

    def _pd_results(self, whole: Any) -> list[Bunch]:
        bunches = []
        for entry, kind in zip(self._contents.entries, self._kinds(self._contents)):
            found = whole.pairs[entry] if len(entry) == 2 else whole.curves[entry[0]]
            grids = found.grid_values if len(entry) == 2 else [found.grid_values]
            bunch = Bunch(grid_values=[grid.copy() for grid in grids])
            if kind != "individual":
                bunch.average = found.average.copy()
            if kind != "average":
                bunch.individual = found.individual.copy()
            bunches.append(bunch)
        return bunches
