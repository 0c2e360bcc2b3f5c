"""Expected total rewards under fixed strategies, by solving a sparse linear system."""

from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from pm4py_casenotion.core.arrays import BoolArray, FloatArray, IntArray
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.journeys.arena import Arena

TOLERANCE = 1e-10
_MAX_DIRECT_BRANCH_COUNT = 1200
"""Edges in excess of one per state. With more, LU factorization can cause heavy fill-in."""
_MAX_EXPECTED_PLAY_LENGTH = 1e11
_MAX_ITERATIONS = 500
_SOLUTION_RTOL = 1e-14
_LENGTH_RESIDUAL_TARGET, _MAX_LENGTH_RESIDUAL = 0.1, 0.5
# Discovering the thread pools takes as long as solving a system.
_get_thread_controller = cache(ThreadpoolController)


def evaluate_strategy(
    arena: Arena, rewards: FloatArray, strategy: IntArray, is_transient: BoolArray
) -> FloatArray:
    """Return each state's expected sum of ``rewards`` in the chain that ``strategy`` induces.

    States not marked in ``is_transient`` have the value 0.
    """
    from scipy import sparse

    is_chosen = is_transient[arena.source] & (strategy[arena.source] == arena.edge_choice)
    state_rewards = arena.sum_by_state(arena.probability * rewards * is_chosen)[is_transient]
    size = len(state_rewards)
    is_internal = is_chosen & is_transient[arena.target]
    row_indices, diagonal = np.cumsum(is_transient) - 1, np.arange(size)
    rows = np.concatenate([diagonal, row_indices[arena.source[is_internal]]])
    columns = np.concatenate([diagonal, row_indices[arena.target[is_internal]]])
    entries = np.concatenate([np.ones(size), -arena.probability[is_internal]])
    matrix = sparse.csr_matrix((entries, (rows, columns)), shape=(size, size))
    solution = None
    if is_internal.sum() - size > _MAX_DIRECT_BRANCH_COUNT:
        in_degrees = np.bincount(arena.target[is_internal], minlength=arena.state_count)
        is_eliminated = arena.is_turn & (in_degrees <= 1) & (arena.sum_by_state(arena.is_idle) == 0)
        solution = _solve_iteratively(matrix, state_rewards, is_eliminated[is_transient])
    if solution is None:
        solution = _solve_by_factorization(matrix.tocsc(), state_rewards)
    values = np.zeros(arena.state_count)
    values[is_transient] = solution
    return values


def make_ill_conditioned_error() -> CaseNotionError:
    """Return the error for a game whose values cannot be computed within ``TOLERANCE``."""
    return CaseNotionError(
        "The game cannot be solved reliably: a strategy has a cycle with a negligible exit "
        "probability. Break the cycle with number_repeats or collapse_repeats, or raise "
        "min_support."
    )


def _solve_iteratively(
    matrix: Any, rewards: FloatArray, is_eliminated: BoolArray
) -> FloatArray | None:
    """Solve with BiCGSTAB; return None unless the error is provably within ``TOLERANCE``.

    No edge joins two states in ``is_eliminated``, so the Schur complement is cheap. Without its
    turn states, a game has a third of the states and needs half the iterations.
    """
    from scipy.sparse.linalg import bicgstab

    is_retained = ~is_eliminated
    retained_rows = matrix[is_retained]
    incoming, outgoing = retained_rows[:, is_eliminated], matrix[is_eliminated][:, is_retained]
    # COO multiplies fastest for rows this short.
    complement = (retained_rows[:, is_retained] - incoming @ outgoing).tocoo()

    def solve_system(rhs: FloatArray, rtol: float) -> tuple[FloatArray, float]:
        """Return the solution for the right-hand side ``rhs``, and the maximum residual."""
        result, reduced_rhs = rhs.copy(), rhs[is_retained] - incoming @ rhs[is_eliminated]
        # BiCGSTAB breaks down if it starts from the zero vector.
        initial = np.linspace(0, reduced_rhs.max(), len(reduced_rhs))
        with np.errstate(all="ignore"):
            result[is_retained], _ = bicgstab(
                complement, reduced_rhs, initial, rtol=rtol, maxiter=_MAX_ITERATIONS
            )
            result[is_eliminated] -= outgoing @ result[is_retained]
            return result, np.abs(matrix @ result - rhs).max()

    # Additional BLAS threads do not speed up vector operations.
    with _get_thread_controller().limit(limits=1, user_api="blas"):
        solution, residual = solve_system(rewards, _SOLUTION_RTOL)
        play_lengths, length_residual = solve_system(
            np.ones(len(rewards)), _LENGTH_RESIDUAL_TARGET / np.sqrt(len(rewards))
        )
    if not length_residual < _MAX_LENGTH_RESIDUAL:
        return None
    # The error is at most the residual times the expected length of a play.
    error_bound = residual * play_lengths.max() / (1 - length_residual)
    return solution if error_bound < TOLERANCE / 10 * (1 + np.abs(solution).max()) else None


def _solve_by_factorization(matrix: Any, rewards: FloatArray) -> FloatArray:
    from scipy.sparse.linalg import splu

    try:
        factors = splu(matrix)
    except RuntimeError:
        raise make_ill_conditioned_error() from None
    # The expected length of a play bounds the amplification of rounding errors.
    if not np.abs(factors.solve(np.ones(len(rewards)))).max() < _MAX_EXPECTED_PLAY_LENGTH:
        raise make_ill_conditioned_error()
    return factors.solve(rewards)
