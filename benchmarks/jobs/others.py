"""Jobs from other fields, as NumPy users write them."""

import numpy as np


def log_mel_features(real, imaginary, filters, top_db=80.0):
    """Turn a short-time spectrum into log-mel features with deltas, normalised for each band."""
    power = real**2 + imaginary**2
    mel = power @ filters.T
    decibels = 10.0 * np.log10(np.maximum(mel, 1e-10))
    decibels = np.maximum(decibels, decibels.max() - top_db)
    padded = np.concatenate((decibels[:1], decibels, decibels[-1:]))
    deltas = (padded[2:] - padded[:-2]) / 2
    features = np.stack([decibels, deltas], axis=-1)
    features -= features.mean(axis=0)
    features /= features.std(axis=0) + 1e-5
    return features.reshape(len(features), -1)


def log_mel_features_args(rng):
    real, imaginary = rng.standard_normal((2, 3000, 201), dtype=np.float32)
    centres = np.geomspace(2, 195, 80)[:, None]
    filters = np.maximum(1 - np.abs(np.arange(201) - centres) / (1 + centres / 16), 0)
    return real, imaginary, filters.astype(np.float32)


def pack_int4(weights, group_size=32):
    """Quantize weights to four bits in groups, two codes to a byte, and measure the error."""
    rows, columns = weights.shape
    groups = weights.reshape(-1, group_size)
    low, high = groups.min(axis=1, keepdims=True), groups.max(axis=1, keepdims=True)
    scale = (high - low) / 15
    scale[scale == 0] = 1.0
    codes = np.clip(np.round((groups - low) / scale), 0, 15).astype(np.uint8)
    error = np.abs(codes * scale + low - groups).max()
    codes = codes.reshape(rows, columns)
    packed = codes[:, 0::2] | (codes[:, 1::2] << 4)
    return {"codes": packed, "scale": scale.astype(np.float16).ravel(), "error": error}


def pack_int4_args(rng):
    weights = rng.standard_normal((1024, 1024), dtype=np.float32)
    weights[5] = 0
    return (weights,)


def depth_to_points(depth, pose, focal=525.0, far=4.0):
    """Turn a depth image in millimetres into world points and surface normals."""
    height, width = depth.shape
    u, v = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    z = np.asarray(depth, dtype=np.float32) * 0.001
    points = np.stack(((u - width / 2) * z / focal, (v - height / 2) * z / focal, z), axis=-1)
    ax, ay, az = np.moveaxis(points[:-1, 1:] - points[:-1, :-1], -1, 0)
    bx, by, bz = np.moveaxis(points[1:, :-1] - points[:-1, :-1], -1, 0)
    normals = np.zeros_like(points)
    normals[:-1, :-1, 0] = ay * bz - az * by
    normals[:-1, :-1, 1] = az * bx - ax * bz
    normals[:-1, :-1, 2] = ax * by - ay * bx
    normals /= np.linalg.norm(normals, axis=2, keepdims=True).clip(min=1e-12)
    world = points.reshape(-1, 3) @ pose[:3, :3].T + pose[:3, 3]
    valid = np.logical_and(z > 0, z < far).ravel()
    world[~valid] = np.nan
    return world, normals


def depth_to_points_args(rng):
    pose = np.eye(4, dtype=np.float32)
    pose[:3, :3], pose[:3, 3] = np.linalg.qr(rng.standard_normal((3, 3)))[0], (0.5, -1, 2)
    return rng.integers(0, 5000, (480, 640), dtype=np.uint16), pose


def summarize_columns(table, weights, limit=3):
    """Fill a table's gaps, standardise and winsorise it, and give each column's shape."""
    table = np.array(table, dtype=float)
    missing = np.isnan(table)
    table = np.where(missing, np.nanmean(table, axis=0), table)
    share = weights[:, np.newaxis] / weights.sum()
    centred = table - np.sum(share * table, axis=0)
    scores = centred / np.sqrt(np.sum(share * np.square(centred), axis=0))
    skew, kurtosis = (scores**3).mean(0), (scores**4).mean(0) - 3
    outliers = (abs(scores) > limit).sum(axis=0)
    np.clip(scores, -limit, limit, out=scores)
    return scores, [skew, kurtosis], outliers, 100 * missing.mean(axis=0)


def summarize_columns_args(rng):
    table = rng.lognormal(size=(50_001, 13)).astype(np.float32)
    table[rng.random(table.shape) < 0.02] = np.nan
    return table, rng.uniform(0.5, 2, len(table))


def nearest_station(places, stations, radius=6371.0):
    """Find each place's nearest station by great-circle distance, and the bearing to it."""
    lat1, lon1 = np.radians(places).T
    lat2, lon2 = np.radians(stations).T
    dlat, dlon = lat2 - lat1[:, None], lon2 - lon1[:, None]
    a = np.sin(dlat / 2) ** 2 + np.cos(lat1)[:, None] * np.cos(lat2) * np.sin(dlon / 2) ** 2
    distances = 2 * radius * np.arcsin(np.sqrt(a))
    nearest = np.argmin(distances, axis=1)
    lat, turn = lat2[nearest], lon2[nearest] - lon1
    east = np.sin(turn) * np.cos(lat)
    north = np.cos(lat1) * np.sin(lat) - np.sin(lat1) * np.cos(lat) * np.cos(turn)
    return nearest, distances.min(axis=1), (np.degrees(np.arctan2(east, north)) + 360) % 360


def nearest_station_args(rng):
    return rng.uniform((35, -10), (60, 30), (4000, 2)), rng.uniform((35, -10), (60, 30), (150, 2))


def diffuse(field, walls, rate=0.2, steps=3):
    """Take explicit steps of the heat equation between insulated edges, and report the change."""
    u = field.copy()
    for _ in range(steps):
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        u[1:-1, 1:-1] += rate * (around - 4 * u[1:-1, 1:-1])
        u[0], u[-1] = u[1], u[-2]
        u[:, 0], u[:, -1] = u[:, 1], u[:, -2]
        u[walls] = 0
    return u, np.max(np.abs(u - field))


def diffuse_args(rng):
    return rng.random((700, 901), dtype=np.float32), rng.random((700, 901)) < 0.01


JOBS = {
    "log_mel_features": (log_mel_features, log_mel_features_args),
    "pack_int4": (pack_int4, pack_int4_args),
    "depth_to_points": (depth_to_points, depth_to_points_args),
    "summarize_columns": (summarize_columns, summarize_columns_args),
    "nearest_station": (nearest_station, nearest_station_args),
    "diffuse": (diffuse, diffuse_args),
}
