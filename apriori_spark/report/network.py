"""Which rules the network shows, and where its nodes go."""

from collections.abc import Sequence

import numpy as np
from numpy import ndarray

MOST_RULES = 30
MOST_ITEMS = 40
UNCLUTTERED_LINES = 60
WIDTH, HEIGHT = 1000, 520  # the drawing's usual size in pixels, by which labels are kept apart


def choose_rules(rules: Sequence[Sequence[str]]) -> list[int]:
    """Positions among rules given strongest first, each as its items.

    The very strongest are mostly rearrangements of one itemset, so those that bring a new item go first.
    Others follow while the drawing has room.
    """
    chosen: list[int] = []
    drawn: set[str] = set()
    for position, items in enumerate(rules):
        fits = not chosen or len(drawn.union(items)) <= MOST_ITEMS
        if fits and len(chosen) < MOST_RULES and not drawn.issuperset(items):
            chosen.append(position)
            drawn.update(items)
    lines = sum(len(rules[position]) for position in chosen)
    for position, items in enumerate(rules):
        room = len(chosen) < MOST_RULES and lines + len(items) <= UNCLUTTERED_LINES
        if room and position not in chosen and drawn.issuperset(items):
            chosen.append(position)
            lines += len(items)
    return sorted(chosen)


def place(edges: Sequence[tuple[int, int]], widths: Sequence[float]) -> ndarray:
    """An (x, y) in pixels for each node, given the width of each node's label."""
    size = np.array([WIDTH, HEIGHT])
    points = _stress_layout(_distances(edges, len(widths)))
    points = (points - points.min(0)) / (np.ptp(points, axis=0) + 1e-9) - 0.5
    filled = min(1.0, 0.3 + len(widths) / 30)  # a few nodes stay near the middle
    return _separate((points * filled + 0.5) * size, np.array(widths), size)


def _distances(edges: Sequence[tuple[int, int]], nodes: int) -> ndarray:
    """Steps between nodes (Floyd and Warshall), infinite where there is no path."""
    steps = np.full((nodes, nodes), np.inf)
    np.fill_diagonal(steps, 0)
    for a, b in edges:
        steps[a, b] = steps[b, a] = 1
    for via in range(nodes):
        np.minimum(steps, steps[:, via, None] + steps[via], out=steps)
    return steps


def _stress_layout(steps: ndarray) -> ndarray:
    """Points whose distances resemble `steps`, by stress majorization, with their long axis along x."""
    apart = np.isinf(steps)
    wanted = np.where(apart, 2 + np.sqrt(len(steps)) / 2, steps)
    weights = np.divide(1, wanted**2, out=np.zeros_like(wanted), where=wanted > 0)
    solve = np.linalg.pinv(np.diag(weights.sum(1)) - weights)
    # Nodes are numbered rule by rule, so a circle starts each group off in a place of its own.
    group = apart.argmin(1)
    angles = np.argsort(np.argsort(group, kind="stable")) * 2 * np.pi / len(steps)
    points = np.c_[np.cos(angles), np.sin(angles)] + np.random.default_rng(0).normal(0, 0.05, (len(steps), 2))
    for _ in range(150):
        pull = weights * wanted / (np.linalg.norm(points[:, None] - points, axis=2) + 1e-9)
        points = solve @ (np.diag(pull.sum(1)) - pull) @ points
    return points @ np.linalg.svd(points, full_matrices=False)[2].T


def _separate(points: ndarray, widths: ndarray, size: ndarray) -> ndarray:
    """Push apart the nodes whose labels would touch."""
    across = (widths[:, None] + widths) / 2 + 12
    needed = np.stack([across, np.full_like(across, 44)], axis=2)
    for _ in range(80):
        gaps = (points[:, None] - points) / needed
        closeness = np.maximum(0, 1 - np.abs(gaps).max(2, keepdims=True))
        directions = gaps / (np.linalg.norm(gaps, axis=2, keepdims=True) + 1e-9)
        points = np.clip(points + (directions * closeness).sum(1) * 14, 0, size)
    return points
