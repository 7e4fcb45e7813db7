"""The fused programs of `workloads`, as a user of JAX would write them."""

import jax
import jax.numpy as jnp
from jax.scipy.special import erf


def bias_gelu(x, bias):
    y = x + bias
    return 0.5 * y * (1.0 + jnp.tanh(0.79788456 * y * (1.0 + 0.044715 * y * y)))


def black_scholes(spot, strike, years):
    spread = 0.3 * jnp.sqrt(years)
    d1 = (jnp.log(spot / strike) + 0.065 * years) / spread
    up = 0.5 + 0.5 * erf(d1 * 0.70710678)
    down = 0.5 + 0.5 * erf((d1 - spread) * 0.70710678)
    return spot * up - strike * jnp.exp(-0.02 * years) * down


def box_overlap(a, b):
    area_a = (a[:, 2] - a[:, 0]) * (a[:, 3] - a[:, 1])
    area_b = (b[:, 2] - b[:, 0]) * (b[:, 3] - b[:, 1])
    side = jnp.minimum(a[:, None, 2:], b[:, 2:]) - jnp.maximum(a[:, None, :2], b[:, :2])
    side = side.clip(min=0)
    shared = side[:, :, 0] * side[:, :, 1]
    return shared / (area_a[:, None] + area_b - shared)


def residual_layer_norm(x, residual, gain, bias):
    y = x + residual
    centered = y - y.mean(-1, keepdims=True)
    variance = (centered * centered).mean(-1, keepdims=True)
    return centered * jax.lax.rsqrt(variance + 1e-5) * gain + bias


def masked_softmax(scores, mask):
    return jax.nn.softmax(jnp.where(mask, -1e4, scores * 0.125), -1)


def heat_stencil(grid, steps):
    def step(_, grid):
        around = grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]
        return grid.at[1:-1, 1:-1].set(0.25 * around)

    return jax.lax.fori_loop(0, steps, step, grid)
