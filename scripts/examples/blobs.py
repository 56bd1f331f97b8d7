"""Let the elbow find four blobs. Saves blobs.png and blobs-elbow.png in the working folder."""

from sklearn.datasets import make_blobs

import colorquant
from colorquant import plots

points = make_blobs(n_samples=300, centers=4, cluster_std=0.60, random_state=0)[0]
curve = colorquant.elbow(points, max_k=10)
print(f"elbow: {curve.k}, silhouette: {colorquant.elbow(points, max_k=10, criterion='silhouette').k}")
plots.elbow(curve).savefig("blobs-elbow.png")
plots.clusters(colorquant.kmeans(points, curve.k)).savefig("blobs.png")
