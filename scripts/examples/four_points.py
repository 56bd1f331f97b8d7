"""K-means on four points, one step at a time. Saves four-points.png in the working folder."""

import colorquant
from colorquant import plots

points = [(1, 1), (2, 1), (4, 3), (5, 4)]
result = colorquant.kmeans(points, 2, init=points[:2])
for number, step in enumerate(result.steps, 1):
    print(f"step {number}: centers {step.centers.round(2).tolist()}")
    print(f"  distances {step.distances.T.round(2).tolist()}")
    print(f"  labels {step.labels.tolist()}")
plots.steps(result).savefig("four-points.png")
