"""The network's 2 x 2 convolutions, on arrays shaped (x, y, batch, channel).

A GPU multiplies patches by the kernel. A CPU gets the same numbers with less arithmetic: the first
layer is a table look-up, since a grid has only 19 kinds of tile, and the others use Winograd's
minimal filtering (Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks").
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from fewbits.arrays import Floats
from fewbits.deep.rooms import PALETTE, SIDE

POOLED = SIDE // 2
CORNERS = ((0, 0), (0, 1), (1, 0), (1, 1))
TILE_PAIRS = np.concatenate(np.broadcast_arrays(PALETTE[:, None], PALETTE), axis=-1).reshape(-1, 6)


def on_cpu() -> bool:
    """Whether JAX computes on the CPU."""
    return bool(jax.default_backend() == "cpu")


def compiler_options() -> dict[str, str]:
    """Make XLA keep the barriers of `_apart`, which it drops by default on a CPU."""
    return {"xla_disable_hlo_passes": "cse_barrier_expander"} if on_cpu() else {}


def convolve(inputs: Array, kernel: Array) -> Array:
    """A valid convolution with a kernel (2, 2, in, out), as one matrix product."""
    size = len(inputs) - 1
    patches = jnp.concatenate([inputs[x : x + size, y : y + size] for x, y in CORNERS], axis=-1)
    return patches @ kernel.reshape(-1, kernel.shape[-1])


def convolve_and_pool(tiles: Array, kernel: Array, bias: Array) -> Array:
    """Convolve the images of tiles (batch, 121), rectify, and keep each 2 x 2 block's maximum."""
    outputs = convolve(jnp.asarray(PALETTE, jnp.float32)[_grid(tiles)], kernel)
    blocks = outputs.reshape(POOLED, 2, POOLED, 2, *outputs.shape[2:])
    return jax.nn.relu(blocks.max(axis=(1, 3)) + bias)


def look_up_and_pool(tiles: Array, kernel: Array, bias: Array) -> Array:
    """`convolve_and_pool`, from a table of what each pair of neighbouring tiles contributes."""
    grid = _grid(tiles).astype(jnp.int32)
    pairs = grid[:, :-1] * len(PALETTE) + grid[:, 1:]
    tables = TILE_PAIRS.astype(np.float32) @ kernel.reshape(2, 6, -1) + bias / 2

    def part(column: int) -> Array:
        at = jnp.stack([pairs[x + column :: 2, y::2][:POOLED] for x, y in CORNERS]).reshape(-1)
        table, at = _apart(tables[column]), _apart(at)
        rows = table.at[at].get(mode="promise_in_bounds", wrap_negative_indices=False)
        return _apart(_apart(rows).reshape(len(CORNERS), -1))

    pooled: Array = _largest(part(0), part(1))
    return pooled.reshape(POOLED, POOLED, len(tiles), -1)


def winograd(inputs: Array, kernel: Array) -> Array:
    """`convolve` for at most 4 x 4 outputs, with (n + 1)^2 products in place of 4 n^2."""
    size, batch = len(inputs) - 1, inputs.shape[2]
    from_inputs, from_kernel, to_outputs = _toom_cook(size)
    spread = np.kron(from_kernel, from_kernel).astype(np.float32) @ kernel.reshape(4, -1)
    points = _transform(from_inputs, _apart(inputs).reshape(size + 1, size + 1, -1))
    products = points.reshape(len(spread), batch, -1) @ spread.reshape(-1, *kernel.shape[2:])
    outputs: Array = _transform(to_outputs, products.reshape(size + 1, size + 1, -1))
    return _apart(outputs.reshape(size, size, batch, -1))


def _grid(tiles: Array) -> Array:
    return tiles.T.reshape(SIDE, SIDE, -1)


def _apart(values: Array) -> Array:
    """Keep XLA from fusing the loops on either side, which it would then fail to vectorise."""
    apart: Array = jax.lax.optimization_barrier(values)  # type: ignore[no-untyped-call]
    return apart


@jax.custom_vjp
def _largest(left: Array, right: Array) -> Array:
    """The largest row of a sum, or 0. Only the first row that reaches it gets the gradient."""
    return _largest_and_winner(left, right)[0]


def _largest_and_winner(left: Array, right: Array) -> tuple[Array, Array]:
    largest = jnp.zeros_like(left[0])
    winner = largest - 1  # Floats, since XLA vectorises masks poorly.
    for row in range(len(CORNERS)):
        total = left[row] + right[row]
        largest, winner = jnp.maximum(largest, total), jnp.where(total > largest, row, winner)
    return _apart(largest), _apart(winner)


def _route(winner: Array, gradient: Array) -> tuple[Array, Array]:
    gradient = _apart(gradient)
    routed = _apart(
        jnp.stack([jnp.where(winner == row, gradient, 0) for row in range(len(CORNERS))])
    )
    return routed, routed


_largest.defvjp(_largest_and_winner, _route)


def _toom_cook(size: int) -> tuple[Floats, Floats, Floats]:
    """The transforms of input, kernel and output, from polynomials at 0, 1, -1, 2 and infinity."""

    def evaluation(terms: int) -> Floats:
        finite = np.vander([0.0, 1.0, -1.0, 2.0][:size], terms, increasing=True)
        return np.vstack([finite, np.eye(terms)[-1]])

    interpolation = np.linalg.inv(evaluation(size + 1)).round(12).astype(float)
    return interpolation.T, evaluation(2), evaluation(size).T


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _transform(matrix: Floats, values: Array) -> Array:
    """Apply a small, sparse matrix along x and then y, as sums of slices."""
    for axis in (0, 1):
        slices = jnp.split(_apart(values), values.shape[axis], axis)
        sums = [[float(c) * one for c, one in zip(row, slices, strict=True) if c] for row in matrix]
        values = jnp.concatenate([sum(terms[1:], terms[0]) for terms in sums], axis)
    return _apart(values)


_transform.defvjp(
    lambda matrix, values: (_transform(matrix, values), None),
    lambda matrix, _, gradient: (_transform(matrix.T, gradient),),
)
