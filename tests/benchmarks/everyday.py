"""Everyday numerical programs, which were not chosen for what a compiler is good at."""

import math

import numpy as np
import torch
import torch.nn.functional as F

from tests.benchmarks.workloads import normal, uniform, workload

_rng = np.random.default_rng(1)


def everyday(*inputs):
    return workload("everyday", lambda size: list(inputs))


def doubles(*shape, scale=1.0):
    return normal(*shape, scale=scale).astype(np.float64)


def indices(limit, *shape):
    return _rng.integers(0, limit, shape)


def positive_definite(n):
    root = doubles(n, n)
    return root @ root.T / n + np.eye(n)


def clustered(count, centres):
    return centres[indices(len(centres), count)] + normal(count, centres.shape[1], scale=0.3)


def rectangles(count):
    corner = uniform(count, 2, high=100.0).astype(np.float64)
    return np.concatenate([corner, corner + uniform(count, 2, low=10.0, high=40.0)], axis=1)


def sparse_rows(rows):
    starts = np.concatenate([[0], np.cumsum(_rng.integers(4, 28, rows))])
    return starts, indices(rows, starts[-1]), doubles(starts[-1])


def words(count):
    syllables = ["ka", "ri", "to", "men", "sul", "an", "ve", "or", "li", "stra"]
    return ["".join(syllables[i] for i in indices(10, n)) for n in indices(3, count) + 1]


# loops over rows and slices


@everyday(positive_definite(30))
def cholesky_by_entries(matrix):
    low = torch.zeros_like(matrix)
    for row in range(matrix.size(0)):
        for column in range(row):
            known = torch.dot(low[row, :column], low[column, :column])
            low[row, column] = (matrix[row, column] - known) / low[column, column]
        low[row, row] = torch.sqrt(matrix[row, row] - (low[row, :row] ** 2).sum())
    return low


@everyday(doubles(400, 64))
def gram_schmidt(vectors):
    basis = vectors.clone()
    for k in range(basis.size(1)):
        basis[:, k] /= torch.linalg.norm(basis[:, k])
        overlap = basis[:, k] @ basis[:, k + 1 :]
        basis[:, k + 1 :] -= basis[:, k : k + 1] * overlap
    return basis


@everyday(uniform(200, 200, low=1.0, high=50.0))
def floyd_warshall(lengths):
    best = lengths.clone()
    for via in range(best.size(0)):
        best[:] = torch.minimum(best, best[:, via, None] + best[via])
    return best


@everyday(doubles(13, 13), 3)
def gauss_seidel(source, sweeps: int):
    u = torch.zeros_like(source)
    for _ in range(sweeps):
        for i in range(1, u.size(0) - 1):
            for j in range(1, u.size(1) - 1):
                around = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]
                u[i, j] = 0.25 * (around - source[i, j])
    return u


@everyday(doubles(180, 220), 24)
def yee_grid(initial, steps: int):
    e = initial.clone()
    hx, hy = torch.zeros_like(e), torch.zeros_like(e)
    for step in range(steps):
        hx[:, :-1] -= 0.5 * (e[:, 1:] - e[:, :-1])
        hy[:-1] += 0.5 * (e[1:] - e[:-1])
        e[1:, 1:] += 0.5 * (hy[1:, 1:] - hy[:-1, 1:] - hx[1:, 1:] + hx[1:, :-1])
        e[20, 30] += math.sin(0.3 * step)
    return e


@everyday(doubles(300, 200, scale=0.1), doubles(200, 200, scale=0.1), 6)
def multiplicative_updates(data, start, steps: int):
    data = data.abs()
    left, right = data[:, :48] + 0.1, start[:48].abs() + 0.1
    for _ in range(steps):
        right = right * (left.t() @ data) / (left.t() @ left @ right + 1e-9)
        left = left * (data @ right.t()) / (left @ (right @ right.t()) + 1e-9)
    return left @ right


# scatters, masks and sorting

_centres = normal(16, 8, scale=3.0)


@everyday(normal(3000, 32), normal(32), indices(3000, 24000), indices(3000, 24000))
def graph_attention(features, query, senders, receivers):
    messages = features[senders]
    score = F.leaky_relu(messages @ query, 0.2)
    peak = torch.full([features.size(0)], -1e9).scatter_reduce(0, receivers, score, "amax")
    weight = torch.exp(score - peak[receivers])
    total = torch.zeros(features.size(0)).index_add(0, receivers, weight)
    share = weight / total[receivers]
    return torch.zeros_like(features).index_add(0, receivers, messages * share[:, None])


@everyday(doubles(100000) ** 3, 6)
def sigma_clip(samples, rounds: int):
    for _ in range(rounds):
        samples = samples[(samples - samples.mean()).abs() < 3.0 * samples.std()]
    return samples.std()


@everyday(doubles(4, 16000, scale=3.0), 0.9)
def nucleus_filter(logits, mass: float):
    ordered, order = torch.sort(torch.softmax(logits, -1), dim=-1, descending=True)
    kept = ordered.masked_fill(ordered.cumsum(-1) - ordered > mass, 0.0)
    return torch.zeros_like(kept).scatter(1, order, kept / kept.sum(-1, keepdim=True))


@everyday(rectangles(600), doubles(600), 0.3)
def suppress_overlaps(boxes, scores, limit: float):
    area = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
    waiting = scores.argsort(descending=True)
    chosen: list[int] = []
    while waiting.numel() > 0:
        best, rest = int(waiting[0]), waiting[1:]
        chosen.append(best)
        low = torch.maximum(boxes[best, :2], boxes[rest, :2])
        high = torch.minimum(boxes[best, 2:], boxes[rest, 2:])
        shared = (high - low).clamp(min=0.0).prod(1)
        waiting = rest[shared / (area[best] + area[rest] - shared) <= limit]
    return boxes[torch.tensor(chosen)]


@everyday(doubles(300, 16), doubles(3000, 16), doubles(3000), 9)
def nearest_neighbours(queries, points, values, count: int):
    squared = (queries**2).sum(1)[:, None] - 2.0 * queries @ points.t() + (points**2).sum(1)
    return values[squared.topk(count, dim=1, largest=False)[1]].mean(1)


@everyday(*sparse_rows(600), doubles(600))
def sparse_product(starts, columns, entries, x):
    y = torch.zeros_like(x)
    for row in range(y.size(0)):
        first, last = int(starts[row]), int(starts[row + 1])
        y[row] = entries[first:last] @ x[columns[first:last]]
    return y


# dynamic programming


@everyday(normal(200, 30), indices(29, 40) + 1)
def ctc_likelihood(logits, labels):
    states = torch.zeros(2 * labels.size(0) + 1, dtype=torch.long)
    states[1::2] = labels
    may_skip = (states != 0) & (states != states.roll(2))
    emission = logits.log_softmax(1)[:, states]
    alpha = torch.full([states.size(0)], -1e30)
    alpha[:2] = emission[0, :2]
    for t in range(1, logits.size(0)):
        step = F.pad(alpha[:-1], [1, 0], value=-1e30)
        skip = F.pad(alpha[:-2], [2, 0], value=-1e30).masked_fill(~may_skip, -1e30)
        alpha = torch.logsumexp(torch.stack([alpha, step, skip]), 0) + emission[t]
    return torch.logsumexp(alpha[-2:], 0)


# signals and images


@everyday(normal(80000), uniform(80, 201) ** 8)
def log_mel(audio, filters):
    spectrum = torch.stft(audio, 400, 160, window=torch.hann_window(400), return_complex=True)
    level = torch.log10((filters @ spectrum.abs() ** 2).clamp(min=1e-10))
    return (torch.maximum(level, level.max() - 8.0) + 4.0) / 4.0


@everyday(doubles(2048), 30)
def split_step(envelope, steps: int):
    wave = torch.complex(envelope, torch.zeros_like(envelope))
    frequency = torch.fft.fftfreq(envelope.size(0), dtype=torch.float64)
    dispersion = torch.exp(-2.0j * frequency**2)
    for _ in range(steps):
        wave = wave * torch.exp(0.01j * wave.abs() ** 2)
        wave = torch.fft.ifft(torch.fft.fft(wave) * dispersion)
    return wave.abs()


@everyday(uniform(2, 3, 128, 128), np.eye(2, 3, dtype="f") + normal(2, 2, 3, scale=0.1))
def warp_image(image, transform):
    grid = F.affine_grid(transform, image.size(), align_corners=False)
    return F.grid_sample(image, grid, align_corners=False)


@everyday(normal(1, 8, 24, 24, 24), normal(16, 8, 3, 3, 3, scale=0.1), normal(16))
def volume_block(volume, weight, bias):
    return F.max_pool3d(F.relu(F.instance_norm(F.conv3d(volume, weight, bias, padding=1))), 2)


@everyday((uniform(256, 256) > 0.6).astype(np.uint8), 12)
def game_of_life(board, steps: int):
    for _ in range(steps):
        column = board + board.roll(1, 0) + board.roll(-1, 0)
        block = column + column.roll(1, 1) + column.roll(-1, 1)
        board = ((block == 3) | ((block == 4) & (board == 1))).to(torch.uint8)
    return board.float()


# small matrices


@everyday(doubles(150, 2), np.eye(4) + 0.1 * np.eye(4, k=2), np.eye(2, 4))
def kalman_filter(readings, motion, sensor):
    state = torch.zeros(4, dtype=torch.float64)
    spread = torch.eye(4, dtype=torch.float64)
    drift, noise = 0.01 * spread, 0.5 * torch.eye(2, dtype=torch.float64)
    track: list[torch.Tensor] = []
    for t in range(readings.size(0)):
        state = motion @ state
        spread = motion @ spread @ motion.t() + drift
        gain = torch.linalg.solve(sensor @ spread @ sensor.t() + noise, sensor @ spread).t()
        state = state + gain @ (readings[t] - sensor @ state)
        spread = spread - gain @ sensor @ spread
        track.append(state)
    return torch.stack(track)


@everyday(normal(10000, 4, 4), normal(10000, 4, 4), normal(10000, 4))
def chain_transforms(parent, local, points):
    return (parent @ local @ points[:, :, None]).squeeze(2)


def lorenz_slope(state):
    x, y, z = state[0], state[1], state[2]
    return torch.stack([10.0 * (y - x), x * (28.0 - z) - y, x * y - 8.0 / 3.0 * z])


@everyday(doubles(3), 0.005, 120)
def runge_kutta(state, dt: float, steps: int):
    orbit = torch.empty(steps, 3, dtype=state.dtype)
    for step in range(steps):
        a = lorenz_slope(state)
        b = lorenz_slope(state + 0.5 * dt * a)
        c = lorenz_slope(state + 0.5 * dt * b)
        d = lorenz_slope(state + dt * c)
        state = state + dt / 6.0 * (a + 2.0 * b + 2.0 * c + d)
        orbit[step] = state
    return orbit


# sizes, layouts and dtypes


@everyday(*(uniform(256, 512, low=0.5).astype(np.float16) for _ in range(3)))
def half_blend(first, second, weight):
    return (first * weight + second * (1.0 - weight)).float().mean(1)


@everyday(uniform(40000, low=250.0, high=310.0), uniform(40000, low=0.2))
def dew_point(kelvin, humidity):
    celsius = kelvin - 273.15
    term = torch.log(humidity) + 17.62 * celsius / (243.12 + celsius)
    return 243.12 * term / (17.62 - term)


@everyday(doubles(5000, 48))
def column_summary(table):
    score = (table - table.mean(0)) / table.std(0)
    return (score**4).mean(0), score.amax(0) - score.amin(0), score.t() @ score / table.size(0)


@everyday(normal(2000, 100, scale=0.01))
def drawdown(returns):
    wealth = torch.cumprod(1.0 + returns, 0)
    return (1.0 - wealth / torch.cummax(wealth, 0)[0]).amax(0)


# strings, dicts and objects


@everyday(words(150), 9)
def byte_pair_merges(corpus: list[str], merges: int) -> list[str]:
    pieces = [list(word) for word in corpus]
    learned: list[str] = []
    for _ in range(merges):
        counts: dict[str, int] = {}
        for word in pieces:
            for i in range(len(word) - 1):
                pair = word[i] + " " + word[i + 1]
                counts[pair] = counts.get(pair, 0) + 1
        best, most = "", 0
        for pair, count in counts.items():
            if count > most:
                best, most = pair, count
        learned.append(best)
        left, right = best.split(" ")
        for w in range(len(pieces)):
            merged: list[str] = []
            for piece in pieces[w]:
                if piece == right and len(merged) > 0 and merged[-1] == left:
                    merged[-1] = left + right
                else:
                    merged.append(piece)
            pieces[w] = merged
    return learned


class RunningMoments:
    def __init__(self, like: torch.Tensor):
        self.count = 0
        self.mean = torch.zeros_like(like)
        self.squares = torch.zeros_like(like)

    def add(self, sample: torch.Tensor) -> None:
        self.count += 1
        change = sample - self.mean
        self.mean = self.mean + change / self.count
        self.squares = self.squares + change * (sample - self.mean)

    def variance(self) -> torch.Tensor:
        return self.squares / (self.count - 1)


@everyday(doubles(600, 16))
def streaming_variance(samples):
    moments = RunningMoments(samples[0])
    for t in range(samples.size(0)):
        moments.add(samples[t])
    return moments.variance()


def wiggle(x: float) -> float:
    return math.sin(x * x) * math.exp(-0.1 * x)


@everyday(12, 1e-7)
def adaptive_simpson(end: int, tolerance: float) -> float:
    total = 0.0
    waiting: list[tuple[float, float]] = [(0.0, float(end))]
    while len(waiting) > 0:
        low, high = waiting.pop()
        middle, width = 0.5 * (low + high), high - low
        ends, centre = wiggle(low) + wiggle(high), wiggle(middle)
        quarters = wiggle(low + 0.25 * width) + wiggle(high - 0.25 * width)
        coarse = width * (ends + 4.0 * centre) / 6.0
        fine = width * (ends + 4.0 * quarters + 2.0 * centre) / 12.0
        if abs(fine - coarse) < tolerance * width:
            total += fine
        else:
            waiting.append((low, middle))
            waiting.append((middle, high))
    return total
