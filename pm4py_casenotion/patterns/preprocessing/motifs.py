"""Encoding, counting and formatting of motifs: the sliding windows of steps within a session."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.sorting import mark_run_starts
from pm4py_casenotion.patterns.preprocessing.flexible_motifs import (
    FlexibleMotif,
    StepBlocks,
    quote_action,
)

type Motif = tuple[str | None, ...]
"""Consecutive actions. None is the login marker at index 0 and the logout marker at the end."""
type AnyMotif = Motif | FlexibleMotif

SESSION_MARKERS, CASE_MARKERS = ("login", "logout"), ("[start]", "[end]")

TABLE_WINDOWS = range(2, 7)  # those of the paper's Table 2
_STEP_PATTERN = re.compile(r'(?:"((?:[^"]|"")+)"|([^>]+?))(?: ?> ?|\Z)')
_OFFSET_CLASS_COUNT = 3
POSITION_CLASS_COUNT = 2 * _OFFSET_CLASS_COUNT
"""A window's position class combines its offset (0, 1 or more) and whether it is the last."""
_LENGTH_CLASS_BOUNDS = np.unique(np.geomspace(4, 130, 24).round())
_SESSION_LENGTH_QUANTILE = 0.25
_CACHE_SIZE = 2

type Occurrences = tuple[IntArray, IntArray, IntArray]
"""The session index, motif index and class of each match.

The class is that of the window's position or, for a flexible motif, of the session's length.
"""


@dataclass(frozen=True, eq=False)
class Steps:
    """Concatenated sessions of action codes, with repeats collapsed and markers added."""

    codes: IntArray
    """Indices into ``actions``. The next two values are the login and logout markers."""
    lengths: IntArray
    """The number of steps in each session, including the markers."""
    actions: pd.Index
    marker_names: tuple[str, str] = SESSION_MARKERS
    _search_cache: dict[tuple[AnyMotif, ...], Occurrences] = field(default_factory=dict, repr=False)

    @classmethod
    def from_events(
        cls,
        action_codes: IntArray,
        starts: BoolArray,
        actions: pd.Index,
        marker_names: tuple[str, str] = SESSION_MARKERS,
    ) -> Steps:
        """Encode events from their ``action_codes`` and the mask of session ``starts``."""
        is_step = starts | mark_run_starts(action_codes)
        lengths = np.diff(np.flatnonzero(starts[is_step]), append=np.count_nonzero(is_step)) + 2
        ends = np.cumsum(lengths)
        codes = np.zeros(lengths.sum(), dtype=np.int32)
        codes[ends - lengths], codes[ends - 1] = len(actions), len(actions) + 1
        codes[codes == 0] = action_codes[is_step]
        return cls(codes, lengths, actions, marker_names)

    @cached_property
    def markers(self) -> tuple[str, str]:
        """The names of the two markers, in brackets if they collide with an action."""
        login, logout = self.marker_names
        action_names = {action.lower() for action in self.actions.tolist()}
        while login in action_names or logout in action_names:
            login, logout = f"[{login}]", f"[{logout}]"
        return login, logout

    @cached_property
    def blocks(self) -> StepBlocks:
        """The representation on which flexible motifs are matched."""
        return StepBlocks(self.codes, self.lengths)

    @cached_property
    def length_classes(self) -> IntArray:
        """The class of each session's length. They follow the position classes."""
        classes = np.searchsorted(_LENGTH_CLASS_BOUNDS, self.lengths, side="right")
        return (POSITION_CLASS_COUNT + classes).astype(np.int32)

    def select_sessions(self, indices: IntArray) -> Steps:
        """Return the sessions at ``indices``."""
        lengths = self.lengths[indices]
        shifts = np.cumsum(self.lengths)[indices] - np.cumsum(lengths)
        codes = self.codes[np.repeat(shifts, lengths) + np.arange(lengths.sum())]
        return Steps(codes, lengths, self.actions, self.marker_names)

    @cached_property
    def _remaining_lengths(self) -> IntArray:
        """The number of steps from each step to the end of its session, inclusive."""
        ends = np.repeat(np.cumsum(self.lengths, dtype=np.int32), self.lengths)
        return np.subtract(ends, np.arange(len(ends), dtype=np.int32), out=ends)

    def build_window_table(self, max_window: int = 0) -> pd.DataFrame:
        """Return the total and distinct motif counts for ``TABLE_WINDOWS`` and ``max_window``."""
        rows = []
        for window, window_ids in self._iter_window_ids(max(max_window, TABLE_WINDOWS[-1])):
            if window in (*TABLE_WINDOWS, max_window) and window <= self.lengths.max():
                valid_ids = window_ids[self._remaining_lengths[: len(window_ids)] >= window]
                is_present = np.zeros(valid_ids.max() + 1, dtype=bool)
                is_present[valid_ids] = True
                unique_count = np.count_nonzero(is_present)
                rows.append((window, len(valid_ids), unique_count, len(valid_ids) / unique_count))
        table = pd.DataFrame(rows, columns=["window", "motifs", "unique", "ratio"])
        return table.set_index("window").round(2)

    def find_frequent_motifs(self, window: int, max_count: int) -> list[Motif]:
        """Return the ``max_count`` most frequent motifs of size ``window``, with ties by name."""
        if window > self.lengths.max():
            return []
        window_ids = next(ids for size, ids in self._iter_window_ids(window) if size == window)
        start_indices = np.flatnonzero(self._remaining_lengths >= window)
        window_ids = window_ids[start_indices]
        totals = np.bincount(window_ids)
        example_indices = np.empty(len(totals), dtype=np.int64)
        example_indices[window_ids] = start_indices
        frequent_ids = np.flatnonzero(totals >= np.sort(totals[totals > 0])[-max_count:][0])
        codes = self.codes[example_indices[frequent_ids, None] + np.arange(window)]
        actions = self.actions.tolist()
        name_ranks = np.argsort(np.argsort(np.array([*actions, *self.markers], dtype=object)))
        order = np.lexsort([*name_ranks[codes].T[::-1], -totals[frequent_ids]])[:max_count]
        names = [*actions, None, None]
        return [tuple(names[code] for code in row) for row in codes[order].tolist()]

    def count_motifs(self, motifs: Sequence[AnyMotif]) -> sparse.csr_array:
        """Return the session-by-motif counts of distinct ``motifs`` with one window size."""
        session_indices, motif_indices, _ = self.find_occurrences(motifs)
        ones = np.ones(len(session_indices), dtype=np.float32)
        return sparse.csr_array(
            (ones, (session_indices, motif_indices)), shape=(len(self.lengths), len(motifs))
        )

    def find_occurrences(self, motifs: Sequence[AnyMotif]) -> Occurrences:
        """Return the windows that match any of ``motifs``."""
        if not motifs:
            empty = np.zeros(0, dtype=np.int32)
            return empty, empty, empty
        # Later calls usually request a subset of the motifs of the first call.
        for cached_motifs, (sessions, cached_indices, classes) in self._search_cache.items():
            if set(motifs) <= set(cached_motifs):
                index_by_motif = {motif: index for index, motif in enumerate(motifs)}
                remapping = [index_by_motif.get(motif, -1) for motif in cached_motifs]
                indices = np.array(remapping, dtype=np.int32)[cached_indices]
                is_complete = len(motifs) == len(cached_motifs)
                kept = slice(None) if is_complete else np.flatnonzero(indices >= 0)
                return sessions[kept], indices[kept], classes[kept]
        occurrences = self._search_motifs(motifs)
        if len(self._search_cache) == _CACHE_SIZE:
            self._search_cache.popitem()
        self._search_cache[tuple(motifs)] = occurrences
        return occurrences

    def _search_motifs(self, motifs: Sequence[AnyMotif]) -> Occurrences:
        parts: list[Occurrences] = []
        consecutive: dict[Motif, int] = {}
        for index, motif in enumerate(motifs):
            if isinstance(motif, FlexibleMotif):
                rows = self._match_flexible_motif(motif)
                parts.append((rows, np.full_like(rows, index), self.length_classes[rows]))
            else:
                consecutive[motif] = index
        if parts and consecutive:
            rows, indices, classes = self.find_occurrences(list(consecutive))
            parts.append((rows, np.array([*consecutive.values()], np.int32)[indices], classes))
        elif consecutive:
            parts.append(self._search_trie(list(consecutive)))
        rows, indices, classes = map(np.concatenate, zip(*parts, strict=True))
        return rows, indices, classes

    def _match_flexible_motif(self, motif: FlexibleMotif) -> IntArray:
        """Return the session index of each match. An unknown action has the unused code -1."""
        masks = [self.blocks.build_masks(code) for code in self.actions.get_indexer(motif.actions)]
        counts = self.blocks.count_matches(motif.kind, masks)
        return np.repeat(np.arange(len(counts), dtype=np.int32), counts)

    def _search_trie(self, motifs: Sequence[Motif]) -> Occurrences:
        """Match all windows against a trie of ``motifs``, one level per iteration."""
        login_code, window = len(self.actions), len(motifs[0])
        code_by_action: dict[str | None, int] = {
            action: code for code, action in enumerate(self.actions.tolist())
        }
        # The trie node of each window, numbered from 1 per level; 0 after a mismatch.
        window_nodes = np.ones(max(len(self.codes) - window + 1, 0), dtype=np.int32)
        motif_nodes: IntArray = np.ones(len(motifs), dtype=np.int64)
        for offset, steps in enumerate(zip(*motifs, strict=True)):
            code_by_action[None] = login_code + 1 if offset else login_code
            symbol_by_step = {step: index for index, step in enumerate(dict.fromkeys(steps), 1)}
            symbol_by_code = np.zeros(login_code + 2, dtype=np.int32)
            for step in symbol_by_step.keys() & code_by_action.keys():
                symbol_by_code[code_by_action[step]] = symbol_by_step[step]
            symbols = [symbol_by_step[step] for step in steps]
            edges = motif_nodes * (len(symbol_by_step) + 1) + symbols
            motif_nodes = pd.factorize(edges)[0] + 1
            transitions = np.zeros((len(motifs) + 1) * (len(symbol_by_step) + 1), dtype=np.int32)
            transitions[edges] = motif_nodes
            window_nodes *= len(symbol_by_step) + 1
            window_nodes += symbol_by_code[self.codes[offset : offset + len(window_nodes)]]
            window_nodes = transitions[window_nodes]
        # No motif has an interior login marker, so no match spans two sessions.
        start_indices = np.flatnonzero(window_nodes)
        step_sessions = np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths)
        session_indices = step_sessions[start_indices]
        remaining = self._remaining_lengths[start_indices]
        offsets = self.lengths[session_indices] - remaining
        classes = np.minimum(offsets, _OFFSET_CLASS_COUNT - 1).astype(np.int32)
        classes += np.int32(_OFFSET_CLASS_COUNT) * (remaining == window)
        return session_indices, window_nodes[start_indices] - 1, classes

    def count_windows(self, window: int) -> FloatArray:
        """Return the number of windows of size ``window`` by session and position class."""
        last_offsets = self.lengths - window
        counts = np.zeros((len(last_offsets), POSITION_CLASS_COUNT), dtype=np.float32)
        for offset in range(_OFFSET_CLASS_COUNT):
            is_final_class = offset == _OFFSET_CLASS_COUNT - 1
            counts[:, offset] = (
                np.maximum(last_offsets - offset, 0) if is_final_class else last_offsets > offset
            )
            counts[:, _OFFSET_CLASS_COUNT + offset] = (
                last_offsets >= offset if is_final_class else last_offsets == offset
            )
        return counts

    def _iter_window_ids(self, max_window: int) -> Iterator[tuple[int, IntArray]]:
        """Yield each window size up to ``max_window``, with an id for the window at each step.

        Equal windows have equal ids. The next iteration overwrites the array.
        """
        base = len(self.actions) + 2
        window_ids, id_count = self.codes.astype(np.int64), base
        for window in range(2, min(max_window, len(window_ids)) + 1):
            window_ids, id_count = window_ids[:-1], id_count * base
            window_ids *= base
            window_ids += self.codes[window - 1 :]
            if id_count > 2 * len(window_ids):
                window_ids, unique_ids = pd.factorize(window_ids)
                id_count = len(unique_ids)
            yield window, window_ids


def count_classes(motifs: Sequence[AnyMotif]) -> int:
    """Return the number of position and length classes that ``motifs`` require."""
    has_flexible = any(isinstance(motif, FlexibleMotif) for motif in motifs)
    return POSITION_CLASS_COUNT + has_flexible * (len(_LENGTH_CLASS_BOUNDS) + 1)


def get_window(motifs: Sequence[AnyMotif]) -> int | None:
    """Return the size of the consecutive ones of ``motifs``; None if there are none."""
    return next((len(motif) for motif in motifs if isinstance(motif, tuple)), None)


def select_window(table: pd.DataFrame, lengths: IntArray) -> int:
    """Return the knee of the ratios in ``table``, capped by the first quartile of ``lengths``.

    >>> ratios = pd.DataFrame({"ratio": [438.32, 35.31, 10.87, 6.33, 4.74]}, index=TABLE_WINDOWS)
    >>> select_window(ratios, np.array([4, 5, 9]))  # the paper's Table 2
    3
    """
    ratios = table["ratio"].to_numpy()
    chord_distances = (np.linspace(ratios[0], ratios[-1], len(ratios)) - ratios)[1:-1]
    knee = table.index[1 + chord_distances.argmax()] if len(chord_distances) else table.index[-1]
    return int(min(knee, np.quantile(lengths, _SESSION_LENGTH_QUANTILE)))


def get_actions(motif: AnyMotif) -> set[str]:
    """Return the actions of ``motif``, without markers."""
    steps = motif.actions if isinstance(motif, FlexibleMotif) else motif
    return {step for step in steps if step is not None}


def get_step_names(motif: Motif, markers: Sequence[str]) -> tuple[str, ...]:
    """Return the steps of ``motif``, with None replaced by the names in ``markers``."""
    return tuple(markers[index > 0] if step is None else step for index, step in enumerate(motif))


def format_motif(motif: AnyMotif, markers: Sequence[str]) -> str:
    """Format ``motif`` as a label, quoting names so that distinct motifs have distinct labels.

    >>> format_motif((None, "Quiz", "Home > News"), ("login", "logout"))
    'login > Quiz > "Home > News"'
    """
    if isinstance(motif, FlexibleMotif):
        return str(motif)
    return " > ".join(quote_action(name, ">") for name in get_step_names(motif, markers))


def parse_motif(label: object, markers: Sequence[str]) -> Motif:
    """Parse ``label``, a formatted motif or a sequence of step names.

    >>> parse_motif('login > Quiz > "Home > News"', ("login", "logout"))
    (None, 'Quiz', 'Home > News')
    """
    if isinstance(label, tuple | list):
        names = [None if step is None else str(step) for step in label]
    else:
        matches = _STEP_PATTERN.findall(str(label))
        names = [quoted.replace('""', '"') or unquoted for quoted, unquoted in matches]
    marker_by_index = {0: markers[0], len(names) - 1: markers[1]} if len(names) > 1 else {}
    return tuple(
        None if name == marker_by_index.get(index) else name for index, name in enumerate(names)
    )
