"""Route choice: z holds the day's delay on each road, w marks a route, and f = ⟨w, z⟩."""

import numpy as np

import sco

edges = np.array([[0, 1], [0, 2], [1, 2], [1, 3], [2, 3], [2, 4], [3, 5], [4, 5]])
mean_delays = np.array([4.0, 6.0, 1.0, 6.0, 3.0, 5.0, 2.0, 3.0])

roads = sco.Paths(edges, source=0, target=5)
problem = sco.Problem(sco.Linear(), roads)
traffic = sco.CustomDistribution(
    lambda n, rng: sco.Points(mean_delays * rng.uniform(0, 2, (n, len(edges)))),
    risk=lambda w: w @ mean_delays,
    optimum=roads.linear_minimizer(mean_delays),
)
days = traffic.sample(1000, seed=0)
best = sco.optimum(problem, traffic)
print("best route", roads.route(best.w), f"takes {best.objective:.1f} minutes on average")

# Looking back over the days, ERM picks the route that would have been quickest.
hindsight = sco.ERM().fit(problem, days)
print("ERM's route", roads.route(hindsight.w), f"takes {problem.risk(hindsight.w, traffic):.1f}")

# A commuter must choose each morning, before seeing the day's delays.
commuter = sco.FTPL().fit(problem, days)
regret = sco.regret(commuter, problem, days)
print(f"the perturbed leader took {commuter.mean_loss:.2f} a day, a regret of {regret:.2f}")
assert np.array_equal(hindsight.w, best.w)
assert regret < 1
