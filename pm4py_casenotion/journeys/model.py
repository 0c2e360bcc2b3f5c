"""The model that ``discover_game`` returns."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import networkx as nx
import numpy as np
import pandas as pd
from annotated_types import Ge

from pm4py_casenotion.core.arrays import BoolArray
from pm4py_casenotion.core.display import render_notebook_html
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items
from pm4py_casenotion.core.options import validate_call_options
from pm4py_casenotion.io.atomic import write_atomically
from pm4py_casenotion.io.path_validation import to_path
from pm4py_casenotion.journeys import summary
from pm4py_casenotion.journeys.analysis import resampling, sensitivity, tables
from pm4py_casenotion.journeys.analysis.advice import (
    build_advice_table,
    build_unverified_advice_table,
)
from pm4py_casenotion.journeys.analysis.bootstrap import Bootstrap, run_bootstrap
from pm4py_casenotion.journeys.analysis.comparison import Comparison, run_permutation_test
from pm4py_casenotion.journeys.analysis.ranking import (
    build_observed_chain,
    build_sankey_links,
    rank_states,
    reduce_game,
)
from pm4py_casenotion.journeys.analysis.resampling import ConfidenceLevel, ResampleCount
from pm4py_casenotion.journeys.arena import GAIN, LOSS, Arena
from pm4py_casenotion.journeys.effects.verdicts import ChoiceEffects, Gain
from pm4py_casenotion.journeys.export.formats import (
    format_dot,
    format_graphml,
    validate_export_path,
)
from pm4py_casenotion.journeys.export.prism import format_prism_model, format_prism_properties
from pm4py_casenotion.journeys.journey_variants import PROVIDER, USER, Journeys
from pm4py_casenotion.journeys.learning.aalpy_adapter import (
    convert_arena_to_mdp,
    convert_mdp_to_graph,
)
from pm4py_casenotion.journeys.learning.alergia import DEFAULT_EPSILON
from pm4py_casenotion.journeys.learning.game_building import (
    DEFAULT_VARIANT,
    LearningSettings,
    build_weighted_arena,
    warn_about_missing_edges,
)
from pm4py_casenotion.journeys.learning.graph_conversion import (
    convert_graph_to_arena,
    normalize_arena,
)
from pm4py_casenotion.journeys.preprocessing.pipeline import JourneyCounts, Preprocessor
from pm4py_casenotion.journeys.replay import Replay, replay_journeys
from pm4py_casenotion.journeys.solver import bounded
from pm4py_casenotion.journeys.solver.grids import parse_grid
from pm4py_casenotion.journeys.solver.strategy_iteration import (
    Solution,
    compute_max_total_rewards,
    compute_reachability_rewards,
    solve_game,
)
from pm4py_casenotion.serialization.codec import register_record

if TYPE_CHECKING:
    from pm4py_casenotion.plotting.games import GamePlots

Numbers = float | range | Iterable[float | None]
Play = Literal["best", "observed"]
NonNegativeInt = Annotated[int, Ge(0)]


def _make_empty_journeys() -> Journeys:
    return Journeys([], np.zeros(0, np.int32), np.zeros(1, np.int64), np.zeros(0, np.int64))


@register_record("journeys.model")
@dataclass(frozen=True, eq=False, repr=False)
class JourneyGame:
    """A weighted stochastic game between a provider and its users, and the queries on it.

    Results are computed on first access. *Gas* is the sum of the weights along a journey: it
    rises on the moves of successful journeys and falls on those of failed ones.

    >>> import pm4py_casenotion as cn
    >>> log = cn.sample_log("journeys")
    >>> game = cn.discover_game(log, success="subscribe", failure="cancel", actors="actor")
    >>> game.success_probability > game.observed_success_rate
    True
    >>> game.bottlenecks["activity"].iloc[0]
    'request ID check'
    """

    arena: Arena
    settings: LearningSettings
    journeys: Journeys = field(default_factory=_make_empty_journeys)
    """The finished journeys, as variants with counts. No case id is stored."""
    journey_counts: JourneyCounts = field(default_factory=JourneyCounts)
    preprocessor: Preprocessor | None = None
    log_options: dict[str, Any] = field(default_factory=dict)
    effects: ChoiceEffects | None = None
    """None if the game has no log or was stored in model format 1."""

    # Structure

    @cached_property
    def states(self) -> pd.DataFrame:
        """One row for each state, with its label, Q1, observed success and best action."""
        return tables.build_state_table(self.arena, self.solution, self.journeys, self.paths)

    @cached_property
    def edges(self) -> pd.DataFrame:
        """One row for each edge, with its action, probability, weight and counts."""
        return tables.build_edge_table(self.arena, self.solution)

    @cached_property
    def graph(self) -> nx.MultiDiGraph:
        """The game as a graph, with the columns of ``states`` and ``edges`` as attributes."""
        return tables.build_graph(self.states, self.edges)

    @cached_property
    def solution(self) -> Solution:
        """Q1 and the optimal strategies on the allowed edges."""
        return solve_game(self.arena.playable)

    @cached_property
    def paths(self) -> Replay:
        """The path of each variant through the game."""
        return replay_journeys(self.arena, self.journeys)

    # The paper's queries, which are bounds of the model and not forecasts

    @property
    def success_probability(self) -> float:
        """Q1: the model's bound on success, with the provider's best and the user's worst moves."""
        return float(self.solution.values[0])

    @property
    def observed_success_rate(self) -> float:
        """The proportion of the finished journeys that succeeded."""
        return self.journeys.success_rate

    @property
    def open_journeys(self) -> int:
        """The number of journeys that were excluded because they have no outcome."""
        return self.journey_counts.open_count

    @cached_property
    def unavoidable_gas_loss(self) -> float:
        """Q2: the minimum expected gas loss if both players cooperate."""
        return self._compute_expected_gas(LOSS, np.ones(self.arena.state_count, dtype=bool))

    @cached_property
    def guaranteed_gas_loss(self) -> float:
        """Q3: the model's bound on the provider's minimum expected gas loss against any user."""
        return self._compute_expected_gas(LOSS, ~self.arena.is_user)

    @cached_property
    def guaranteed_gas_gain(self) -> float:
        """Q4: the model's bound on the provider's maximum expected gas gain against any user."""
        return self._compute_expected_gas(GAIN, ~self.arena.is_provider)

    @validate_call_options
    def gas_by_steps(self, steps: NonNegativeInt | Iterable[float] = 30) -> pd.DataFrame:
        """Return Q5 and Q6: the bounds on ``gas_loss`` and ``gas_gain`` in the first events.

        :param steps: the maximum number of events, or each number of events to report.
        """
        grid = steps if isinstance(steps, Iterable) else range(steps + 1)
        return bounded.compute_gas_by_steps(self.arena.playable, parse_grid(grid, "steps"))

    @cached_property
    def largest_totals(self) -> dict[str, float]:
        """Q7: the maximum ``steps``, ``gas_loss`` and ``gas_gain`` that the provider can force."""
        arena = self.arena.playable
        reward_structures = {
            "steps": arena.is_move.astype(float),
            "gas_loss": arena.compute_gas(LOSS),
            "gas_gain": arena.compute_gas(GAIN),
        }
        return {
            name: float(compute_max_total_rewards(arena, rewards)[0])
            for name, rewards in reward_structures.items()
        }

    @validate_call_options
    def bounded_success(
        self,
        max_steps: Numbers | None = None,
        *,
        final_gas: Numbers | None = None,
        lowest_gas: Numbers | None = None,
        gas_cap: NonNegativeInt | None = None,
    ) -> pd.DataFrame:
        """Return Q8: the model's bound on success for each combination of the limits.

        Without any bound, the combinations span the log's successful journeys.

        :param max_steps: the maximum number of moves, including the outcome and ``do_nothing``.
        :param final_gas: the minimum gas at the end of a journey.
        :param lowest_gas: the minimum gas throughout a journey.
        :param gas_cap: the level at which gas saturates.
        """
        if max_steps is None:
            self._require_journeys("A query without max_steps")
            step_grid, final_grid, lowest_grid = bounded.compute_default_bounds(
                self.arena, self.journeys, self.paths
            )
        else:
            step_grid = parse_grid(max_steps, "max_steps")
        if any(bound is not None for bound in (max_steps, final_gas, lowest_gas)):
            final_grid = parse_grid(final_gas, "final_gas", -np.inf)
            lowest_grid = parse_grid(lowest_gas, "lowest_gas", -np.inf)
        return bounded.compute_bounded_success(
            self.arena.playable, step_grid, final_grid, lowest_grid, gas_cap
        )

    def trade_offs(self, max_steps: Numbers | None = None, **bounds: Any) -> pd.DataFrame:
        """Return the Pareto front of ``bounded_success`` in steps, gas and success."""
        return bounded.select_pareto_front(self.bounded_success(max_steps, **bounds))

    def queries(self) -> pd.DataFrame:
        """Return the observed success rate and the queries that have a scalar result."""
        rows = [
            ("", "observed_success_rate", self.observed_success_rate),
            ("Q1", "success_probability", self.success_probability),
            ("Q2", "unavoidable_gas_loss", self.unavoidable_gas_loss),
            ("Q3", "guaranteed_gas_loss", self.guaranteed_gas_loss),
            ("Q4", "guaranteed_gas_gain", self.guaranteed_gas_gain),
            *(("Q7", f"largest_{name}", total) for name, total in self.largest_totals.items()),
        ]
        return pd.DataFrame(rows, columns=["query", "name", "value"]).set_index("name")

    def eagerness(self, levels: Numbers | None = None) -> pd.DataFrame:
        """Return Q1 if the provider (below 0) or the user (above 0) moved first more often.

        :param levels: from -1, where the provider moves first whenever it can, to 1, where the
            user does.
        """
        grid = parse_grid(
            sensitivity.DEFAULT_EAGERNESS_LEVELS if levels is None else levels, "levels"
        )
        return sensitivity.compute_eagerness_curve(self.arena.playable, grid)

    # Strategies, bottlenecks and advice

    @property
    def provider_strategy(self) -> dict[str, str]:
        """The action that achieves Q1 in each of the provider's states."""
        return self._get_strategy(PROVIDER)

    @property
    def user_strategy(self) -> dict[str, str]:
        """The action that minimizes success in each of the user's states."""
        return self._get_strategy(USER)

    @cached_property
    def bottlenecks(self) -> pd.DataFrame:
        """The result of ``ranking()`` with default options."""
        return self.ranking()

    @validate_call_options
    def ranking(
        self, *, decimals: NonNegativeInt | None = None, play: Play = "best"
    ) -> pd.DataFrame:
        """Rank the states by ``flow``, the guidable users gained and lost; half is ``lost``.

        :param decimals: round the probabilities first, as the paper does.
        :param play: "best" follows both optimal strategies; "observed" uses the log's frequencies.
        """
        return rank_states(self._solve_for_play(play), self.states, decimals)

    @validate_call_options
    def reduce(
        self,
        *,
        decimals: NonNegativeInt | None = 4,
        reached_only: bool = False,
        play: Play = "best",
    ) -> nx.DiGraph:
        """Return the game with neighboring states of equal success probability merged.

        :param decimals: the number of decimals that must be equal.
        :param reached_only: exclude the states that the strategies do not reach.
        :param play: as in ``ranking``.
        """
        return reduce_game(self._solve_for_play(play), self.arena, decimals, reached_only)

    def sankey(self, *, decimals: NonNegativeInt | None = 4, play: Play = "best") -> pd.DataFrame:
        """Return the flows of users between the nodes of ``reduce(reached_only=True)``."""
        return build_sankey_links(self.reduce(decimals=decimals, reached_only=True, play=play))

    @cached_property
    def advice(self) -> pd.DataFrame:
        """One row for each provider choice, with its effect and verdict; supported rows first."""
        if self.effects is not None:
            return build_advice_table(self.effects.table, self.states)
        outcomes = self.preprocessor.outcomes if self.preprocessor else None
        return build_unverified_advice_table(
            self.arena, self.solution, self.states, self.journeys, self.paths, outcomes
        )

    @property
    def expected_gain(self) -> Gain | None:
        """The success rate that all supported advice would add; None if there is no such advice."""
        return Gain(*self.effects.gain) if self.effects and self.effects.gain else None

    @property
    def adjusted_columns(self) -> list[str]:
        """The log's columns that the effects are adjusted for."""
        return list(self.effects.adjusted_columns) if self.effects else []

    # Uncertainty

    @cached_property
    def uncertainty(self) -> Bootstrap:
        """The result of ``bootstrap()`` with default options."""
        return self.bootstrap()

    @validate_call_options
    def bootstrap(
        self,
        resamples: ResampleCount | None = None,
        *,
        level: ConfidenceLevel = 0.95,
        relearn: bool | None = None,
        random_state: NonNegativeInt | None = None,
    ) -> Bootstrap:
        """Return intervals for Q1 and the ranking, from journeys resampled with replacement.

        :param resamples: by default 200, or 50 for a large game.
        :param level: the confidence level of the intervals.
        :param relearn: relearn the states for each resample. By default true unless the game is
            large or comes from another variant.
        :param random_state: the seed; by default that of ``discover_game``.
        """
        self._require_journeys("bootstrap")
        arena, journeys, settings = self.arena, self.journeys, self.settings
        if relearn is None:
            relearn = settings.variant == DEFAULT_VARIANT and resampling.is_small_game(
                arena, journeys
            )
        if relearn:
            self._require_builder("relearn=True")
        make_solver = (
            resampling.make_relearning_solver if relearn else resampling.make_fixed_state_solver
        )
        return run_bootstrap(
            journeys,
            self.states,
            self.bottlenecks,
            make_solver(arena, journeys, self.paths, settings),
            resamples=resamples or resampling.get_default_resample_count(arena, journeys),
            level=level,
            relearned=relearn,
            random_state=settings.random_state if random_state is None else random_state,
        )

    def sweep(self, epsilons: Numbers | None = None) -> pd.DataFrame:
        """Return the state count, Q1 and top bottleneck of the game for each ``epsilon``.

        :param epsilons: by default from 0.001 to 1.8, or to 0.8 for a large game.
        """
        self._require_builder("sweep")
        if epsilons is None:
            is_small = resampling.is_small_game(self.arena, self.journeys)
            epsilons = (
                sensitivity.SMALL_GAME_EPSILONS if is_small else sensitivity.LARGE_GAME_EPSILONS
            )
        return sensitivity.sweep_epsilons(
            self.journeys, self.settings, parse_grid(epsilons, "epsilons")
        )

    @validate_call_options
    def compare(
        self,
        other: JourneyGame,
        *,
        resamples: ResampleCount | None = None,
        level: ConfidenceLevel = 0.95,
    ) -> Comparison[JourneyGame]:
        """Test whether ``other``, the game of another period or group, differs from this game."""
        if not isinstance(other, JourneyGame):
            raise CaseNotionError(f"other must be a JourneyGame, got {type(other).__name__}.")
        for game in (self, other):
            game._require_journeys("compare")
        return run_permutation_test({"this game": self, "the other": other}, resamples, level)

    # Presentation

    def findings(self, uncertainty: Bootstrap | None = None) -> list[str]:
        """Return the main results as sentences: today's service, the advice, then the model.

        :param uncertainty: a result of ``bootstrap``, which adds intervals for the model's figures.
        """
        if not self.journeys.journey_count:
            return [f"The model's bound on success (Q1) is {self.success_probability:.1%}."]
        findings = [
            *summary.format_current_findings(self.journeys, self.journey_counts, self.preprocessor),
            *summary.format_advice_findings(
                self.advice, self.effects, self.journeys, self.preprocessor
            ),
            *summary.format_loss_findings(self.ranking(play="observed")),
        ]
        if self.arena.is_provider.any():
            findings += summary.format_bound_findings(
                self.arena, self.success_probability, self.journeys, self.advice, uncertainty
            )
        return findings

    @property
    def plot(self) -> GamePlots:
        """The plots, as in ``game.plot.sankey()``."""
        from pm4py_casenotion.plotting.games import GamePlots

        return GamePlots(self)

    def __repr__(self) -> str:
        size = summary.format_size(self.arena, self.journeys)
        return "\n".join([size, *self.findings()])

    def _repr_html_(self) -> str:
        has_journeys = bool(self.journeys.journey_count)
        ranking = self.ranking(play="observed" if has_journeys else "best")
        advice_columns = ["after", "action", "effect", "effect_low", "effect_high", "verdict"]
        sections = {
            "Bottlenecks": ranking.drop(columns="activity"),
            "Advice": self.advice[[*advice_columns, "journeys", "support", "gain", "reason"]],
        }
        return render_notebook_html(repr(self), sections)

    # Import and export

    def export(self, path: str | os.PathLike[str], **prism_options: Any) -> list[Path]:
        """Write ``path`` as ``.dot``, ``.graphml``, or ``.prism`` with a ``.props`` file.

        Return the paths written. An existing ``.props`` file is replaced only if it is an
        unedited export.

        :param prism_options: the options of ``to_prism``.
        """
        suffix, path = validate_export_path(path), to_path(path)
        if suffix == ".prism":
            model, properties = self.to_prism(**prism_options)
            contents = {path: model, path.with_suffix(".props"): properties}
        elif prism_options:
            raise CaseNotionError(
                f"{format_items(prism_options)} applies only to .prism files, got {suffix}."
            )
        else:
            contents = {path: self.to_graphml() if suffix == ".graphml" else self.to_dot()}
        for output_path, text in contents.items():
            with write_atomically(output_path) as file:
                file.write(text.encode())
        return list(contents)

    def to_dot(self) -> str:
        """Return the game for Graphviz, colored by success probability."""
        return format_dot(self.graph)

    def to_graphml(self) -> str:
        """Return the game for yEd, Gephi or Cytoscape."""
        return format_graphml(self.graph)

    @validate_call_options
    def to_prism(
        self, *, max_steps: NonNegativeInt | None = None, gas_range: tuple[int, int] | None = None
    ) -> tuple[str, str]:
        """Return the PRISM-games model and properties, without the disallowed choices.

        :param max_steps: with ``gas_range``, adds the counters and the property of Q8.
        :param gas_range: the minimum and maximum of the gas counter.
        """
        model = format_prism_model(self.arena.playable, max_steps, gas_range)
        return model, format_prism_properties(max_steps, gas_range)

    @validate_call_options
    def to_aalpy(self, *, all_choices: bool = False) -> Any:
        """Return the game as an AALpy ``Mdp``.

        :param all_choices: include the choices that ``min_support`` excludes.
        """
        return convert_arena_to_mdp(self.arena if all_choices else self.arena.playable)

    @classmethod
    def from_aalpy(
        cls, mdp: Any, *, like: JourneyGame | None = None, owners: Mapping[Any, str] | None = None
    ) -> JourneyGame:
        """Create a game from an AALpy ``Mdp`` in the paper's form, as ``to_aalpy`` returns it.

        :param like: a game whose journeys and settings supply the counts and weights.
        :param owners: "provider" or "user" by state id, for an MDP in another form.
        """
        return cls.from_graph(convert_mdp_to_graph(mdp, owners), like=like)

    @classmethod
    def from_graph(cls, graph: nx.DiGraph, *, like: JourneyGame | None = None) -> JourneyGame:
        """Create a game from ``graph``, such as an edited copy of ``game.graph``.

        :param like: a game whose journeys and settings supply the counts and weights.
        """
        if like is None:
            arena = normalize_arena(convert_graph_to_arena(graph))
            return cls(arena, LearningSettings(None, DEFAULT_EPSILON))
        settings = replace(like.settings, variant=None, options={})
        arena, _ = build_weighted_arena(graph, like.journeys, settings)
        game = replace(like, arena=arena, settings=settings)
        warn_about_missing_edges(game.journeys, game.paths)
        return game

    def _compute_expected_gas(self, direction: int, is_minimizer: BoolArray) -> float:
        arena = self.arena.playable
        rewards = arena.compute_gas(direction)
        return float(compute_reachability_rewards(arena, rewards, arena.is_final, is_minimizer)[0])

    def _get_strategy(self, player: str) -> dict[str, str]:
        return self.states.loc[self.states["owner"] == player, "best_action"].dropna().to_dict()

    def _solve_for_play(self, play: Play) -> Solution:
        if play == "best":
            return self.solution
        if not self.arena.count.any():
            self._require_journeys("play='observed'")
        return solve_game(build_observed_chain(self.arena))

    def _require_journeys(self, operation: str) -> None:
        if not self.journeys.journey_count:
            raise CaseNotionError(
                f"{operation} needs journeys, and this game was created without a log. Pass like= "
                "to from_graph or from_aalpy."
            )

    def _require_builder(self, operation: str) -> None:
        if self.settings.variant is None:
            raise CaseNotionError(
                f"{operation} needs a game from discover_game, and this game was imported."
            )
