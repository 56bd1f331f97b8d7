"""Batsmen and bowlers by runs and wickets. The figures are made up. Saves cricket.png in the working folder."""

import numpy as np

import colorquant
from colorquant import plots

runs = [620, 540, 710, 480, 590, 390, 660, 90, 140, 60, 210, 35, 120, 260]
wickets = [1, 4, 0, 6, 2, 3, 5, 28, 22, 31, 19, 25, 34, 24]
players = np.column_stack([runs, wickets])

# Runs are some twenty times as large as wickets, and would decide every distance alone.
standardized = (players - players.mean(axis=0)) / players.std(axis=0)
result = colorquant.kmeans(standardized, 2)
bowlers = result.labels == result.centers[:, 1].argmax()
for role, group in (("batsmen", players[~bowlers]), ("bowlers", players[bowlers])):
    print(f"{len(group)} {role}: {group[:, 0].mean():.0f} runs and {group[:, 1].mean():.0f} wickets on average")
plots.clusters(result, names=("Runs (made up, standardized)", "Wickets (made up, standardized)")).savefig("cricket.png")
