"""Plain float64 references for convolution, pooling, resizing and attention."""

import itertools

import numpy as np


def _windows(x, window, stride, dilation, padding, fill=0.0, extents=None):
    """Yield each tap, and the element that it reads for every output."""
    spans = [(k - 1) * d + 1 for k, d in zip(window, dilation, strict=True)]
    padded = [n + sum(p) for n, p in zip(x.shape[2:], padding, strict=True)]
    if extents is None:
        extents = [(n - span) // s + 1 for n, span, s in zip(padded, spans, stride, strict=True)]
    wider = [(before, after + s) for (before, after), s in zip(padding, stride, strict=True)]
    x = np.pad(x, [(0, 0), (0, 0), *wider], constant_values=fill)
    for tap in itertools.product(*map(range, window)):
        steps = zip(tap, dilation, extents, stride, strict=True)
        yield tap, x[(..., *(slice(t * d, t * d + (n - 1) * s + 1, s) for t, d, n, s in steps))]


def _per_channel(bias, rank):
    return 0 if bias is None else np.reshape(bias.astype("f8"), (-1,) + (1,) * rank)


def conv(x, weight, bias, stride, padding, dilation, groups):
    x, weight = x.astype("f8"), weight.astype("f8")
    total = 0
    for tap, part in _windows(x, weight.shape[2:], stride, dilation, padding):
        filters = np.split(weight[(..., *tap)], groups)
        pairs = zip(np.split(part, groups, 1), filters, strict=True)
        total = total + np.concatenate([np.einsum("nc...,fc->nf...", *pair) for pair in pairs], 1)
    return total + _per_channel(bias, len(stride))


def conv_transpose(x, weight, bias, stride, padding, dilation, groups, output_padding):
    x, weight = x.astype("f8"), weight.astype("f8")
    axes = list(zip(x.shape[2:], weight.shape[2:], stride, dilation, output_padding, strict=True))
    full = [(n - 1) * s + (k - 1) * d + 1 + more for n, k, s, d, more in axes]
    total = np.zeros((len(x), weight.shape[1] * groups, *full))
    for tap in itertools.product(*map(range, weight.shape[2:])):
        pairs = zip(np.split(x, groups, 1), np.split(weight[(..., *tap)], groups), strict=True)
        steps = zip(tap, axes, strict=True)
        place = (slice(t * d, t * d + (n - 1) * s + 1, s) for t, (n, _, s, d, _) in steps)
        total[(..., *place)] += np.concatenate([np.einsum("nc...,cf->nf...", *p) for p in pairs], 1)
    kept = (slice(before, n - after) for (before, after), n in zip(padding, full, strict=True))
    return total[(..., *kept)] + _per_channel(bias, len(stride))


def pool(x, size, stride, padding, dilation, ceil_mode, count_include_pad=None):
    """The maximum, unless `count_include_pad` is given."""
    extents = []
    for n, k, s, d, (before, after) in zip(
        x.shape[2:], size, stride, dilation, padding, strict=True
    ):
        count = (n + before + after - (k - 1) * d - 1 + (s - 1) * ceil_mode) // s + 1
        extents.append(count - (ceil_mode and count > 1 and (count - 1) * s >= n + before))

    def taps(values, fill, widths=padding):
        return [part for _, part in _windows(values, size, stride, dilation, widths, fill, extents)]

    if count_include_pad is None:
        return np.max(taps(x.astype("f8"), -np.inf), 0)
    counted = np.pad(
        np.ones(x.shape), [(0, 0), (0, 0), *padding], constant_values=count_include_pad
    )
    return sum(taps(x.astype("f8"), 0)) / sum(taps(counted, 0, [(0, 0)] * len(size)))


def _resampling_matrix(old, new, mode, antialias, align_corners):
    outputs = np.arange(new)[:, None]
    if mode == "nearest":
        return np.arange(old) == (2 * outputs + 1) * old // (2 * new)
    scale = (
        (old - 1) / (new - 1) if align_corners and new > 1 else 0 if align_corners else old / new
    )
    centres = outputs * scale if align_corners and not antialias else (outputs + 0.5) * scale - 0.5
    inputs = np.arange(old) if antialias else np.arange(-3, old + 3)
    t, a = abs(inputs - centres) / (max(scale, 1) if antialias else 1), -0.5 if antialias else -0.75
    weights = np.maximum(1 - t, 0)
    if mode == "cubic":
        near, far = (a + 2) * t**3 - (a + 3) * t**2 + 1, a * (t**3 - 5 * t**2 + 8 * t - 4)
        weights = np.select([t < 1, t < 2], [near, far])
    return weights / weights.sum(1, keepdims=True) @ np.eye(old)[inputs.clip(0, old - 1)]


def resize(x, size, axes, mode, antialias, align_corners):
    x = x.astype("f8")
    for axis, new in zip(axes, size, strict=True):
        if new != x.shape[axis]:
            matrix = _resampling_matrix(x.shape[axis], new, mode, antialias, align_corners)
            x = np.moveaxis(np.tensordot(matrix, x, (1, axis)), 0, axis)
    return x


def attention(q, k, v, mask, scale, causal):
    q, k, v = (x.astype("f8") for x in (q, k, v))
    if q.ndim > 2:
        k, v = (np.repeat(x, q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    scores = q @ k.swapaxes(-1, -2) * (q.shape[-1] ** -0.5 if scale is None else scale)
    if mask is not None:
        scores = scores + (np.where(mask, 0, -np.inf) if mask.dtype == bool else mask.astype("f8"))
    queries, keys = scores.shape[-2:]
    if causal:
        scores = np.where(np.tri(queries, keys, keys - queries, bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True, initial=-1e300))
    return weights / np.maximum(weights.sum(-1, keepdims=True), 1e-300) @ v
