from colorquant.arrays import Bytes, Floats

TABLE_FLOATS: int

def index_centers(centers: Floats, entries: Bytes, out: Floats) -> None:
    """Build in `out`, of TABLE_FLOATS, the search table for up to 256 centers and their palette entries."""

def assign(points: Floats, centers: Floats, labels: Bytes, gaps: Floats) -> None:
    """Find each point's nearest center and squared distance, exactly. `labels` comes in as a guess."""

def iterate(
    points: Floats,
    weights: Floats,
    centers: Floats,
    free: Floats,
    labels: Bytes,
    passes: int,
    tolerance: float,
    relaxation: float,
) -> float:
    """Run Lloyd passes in place and return the error. `free` is 1 for each coordinate that may move, else 0."""

def measure(points: Floats, weights: Floats, labels: Bytes, stale: Bytes, shapes: Floats) -> None:
    """Give each stale cluster's row of `shapes` its mass, scatter along its principal axis, mean and axis."""

def bisect(points: Floats, shapes: Floats, twins: Bytes, labels: Bytes) -> None:
    """Move the points beyond each cluster's mean, along its axis, to its twin, which may be itself."""

def merge_costs(centers: Floats, masses: Floats, movable: Bytes, partners: Bytes, costs: Floats) -> None:
    """Lower each movable center's cost to the error that merging into its cheapest partner would add."""
