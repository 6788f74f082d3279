"""Cosine and Euclidean k-means. For cosine, points and centres have unit length."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_samples
from threadpoolctl import threadpool_limits

from trainer.features.sif import unit_rows

SPHERICAL_STEPS = 20


def k_means(points: np.ndarray, count: int, cosine: bool, seed: int) -> np.ndarray:
    """[count, size] centres. `points` must hold at least `count` distinct rows."""
    # Threads add up their shares in any order, which would let workers find different centres.
    with threadpool_limits(1, user_api="openmp"):
        centres = KMeans(count, n_init=2, max_iter=100, random_state=seed).fit(points)
    centres = centres.cluster_centers_
    # scikit-learn's centres sink into the sphere; these steps keep them on it.
    for _ in range(SPHERICAL_STEPS if cosine else 0):
        members = nearest(points, unit_rows(centres)) == np.arange(count)[:, None]
        centres = unit_rows(members.astype(np.float32) @ points)
    return centres


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """[points]: each point's closest centre."""
    return (points @ centres.T - np.square(centres).sum(axis=1) / 2).argmax(axis=1)


def silhouettes(points: np.ndarray, labels: np.ndarray, cosine: bool) -> np.ndarray:
    """[points]. Zero where undefined: for one cluster, or a cluster for each point."""
    if not 1 < len(np.unique(labels)) < len(points):
        return np.zeros(len(points), np.float32)
    return silhouette_samples(points, labels, metric="cosine" if cosine else "euclidean")


def flatten(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """[points, 2]: the projection on the plane in which the centres are most spread out."""
    middle = centres.mean(axis=0)
    plane = np.linalg.svd(centres - middle)[2][:2]
    return np.pad((points - middle) @ plane.T, [(0, 0), (0, 2 - len(plane))])
