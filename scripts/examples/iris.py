"""Fisher's Iris flowers, by all four measurements. Saves iris.png in the working folder."""

import numpy as np
from sklearn.datasets import load_iris

import colorquant
from colorquant import plots

iris = load_iris()
curve = colorquant.elbow(iris.data)
result = colorquant.kmeans(iris.data, curve.k)
print(f"elbow: {curve.k}{' (weak)' * curve.weak}, inertia: {result.inertia:.2f}")
for distance in ("euclidean", "manhattan", "cosine"):
    labels = colorquant.kmeans(iris.data, 3, distance=distance).labels
    agreeing = sum(np.bincount(iris.target[labels == label]).max() for label in range(3))
    print(f"{distance}: {agreeing} of 150 flowers are with their own species")
plots.clusters(result, dimensions=(2, 3), names=("Petal length (cm)", "Petal width (cm)")).savefig("iris.png")
