"""The three large models of the public ABM framework comparison in Mesa, each by the quickest way that it documents.

The grass is a property layer and not agents, and the birds steer with NumPy. `state` gives what outcomes.py measures.
"""

import numpy as np
from mesa import Model
from mesa.discrete_space import CellAgent, OrthogonalMooreGrid, OrthogonalVonNeumannGrid
from mesa.experimental.continuous_space import ContinuousSpace, ContinuousSpaceAgent

REGROWTH = 10


class Animal(CellAgent):
    gain: float
    fertility: float

    def __init__(self, model, cell, energy):
        super().__init__(model)
        self.cell, self.energy = cell, energy

    def step(self):
        self.cell = cell = self.cell.neighborhood.select_random_cell()
        self.energy += self.gain - 1 if self.eats(cell) else -1
        if self.energy < 0:
            self.remove()
        elif self.random.random() < self.fertility:
            self.energy /= 2
            type(self)(self.model, cell, self.energy)


class Sheep(Animal):
    gain, fertility = 5, 0.4

    def eats(self, cell):
        now = self.model.steps - 1
        if cell.ripe_at > now:
            return False
        cell.ripe_at = now + REGROWTH
        return True


class Wolf(Animal):
    gain, fertility = 13, 0.2

    def eats(self, cell):
        prey = [animal for animal in cell.agents if type(animal) is Sheep]
        if prey:
            self.random.choice(prey).remove()
        return bool(prey)


class WolfSheep(Model):
    def __init__(self, seed, side=100, sheep=1000, wolves=500):
        super().__init__(seed=seed)
        self.grid = OrthogonalVonNeumannGrid((side, side), torus=False, random=self.random)
        self.grass = self.grid.create_property_layer("ripe_at", 0, dtype=int)
        self.grass.data[:] = self.rng.integers(0, REGROWTH, (side, side)) * self.rng.integers(0, 2, (side, side))
        for kind, count in ((Sheep, sheep), (Wolf, wolves)):
            cells = self.random.choices(self.grid.all_cells.cells, k=count)
            kind.create_agents(self, count, cells, self.rng.uniform(0, 2 * kind.gain, count).tolist())

    def step(self):
        self.agents_by_type[Sheep].shuffle_do("step")
        self.agents_by_type[Wolf].shuffle_do("step")

    def state(self):
        energies = (np.array([animal.energy for animal in self.agents_by_type[kind]]) for kind in (Sheep, Wolf))
        return *energies, self.grass.data <= self.steps


class Bird(ContinuousSpaceAgent):
    def __init__(self, model, position, heading):
        super().__init__(model.space, model)
        self.position, self.heading = position, heading

    def step(self):
        others, distances = self.get_neighbors_in_radius(15.0)
        if others:
            offsets = self.space.calculate_difference_vector(self.position, agents=others)
            steer = 0.03 * offsets.sum(axis=0) - 0.015 * offsets[distances < 1.0].sum(axis=0)
            steer += 0.05 * np.array([other.heading for other in others]).sum(axis=0)
            self.heading = self.heading + steer / len(others)
        self.heading = self.heading / np.hypot(*self.heading)
        self.position = self.position + self.heading


class Flocking(Model):
    def __init__(self, seed, side=150.0, birds=400):
        super().__init__(seed=seed)
        self.space = ContinuousSpace([[0, side], [0, side]], torus=True, random=self.random, n_agents=birds)
        positions, headings = self.rng.uniform(0, side, (birds, 2)), self.rng.uniform(-1, 1, (birds, 2))
        for position, heading in zip(positions, headings, strict=True):
            Bird(self, position, heading)

    def step(self):
        self.agents.shuffle_do("step")

    def state(self):
        return np.array([bird.position for bird in self.agents]), np.array([bird.heading for bird in self.agents])


class Resident(CellAgent):
    def __init__(self, model, cell, group):
        super().__init__(model)
        self.cell, self.group = cell, group

    def step(self):
        group, alike = self.group, 0
        for other in self.cell.get_neighborhood(radius=2).agents:
            if other.group == group:
                alike += 1
        if alike < 8:
            self.cell = self.model.grid.select_random_empty_cell()


class Schelling(Model):
    def __init__(self, seed, side=100, residents=8000):
        super().__init__(seed=seed)
        self.grid = OrthogonalMooreGrid((side, side), torus=False, capacity=1, random=self.random)
        for number, cell in enumerate(self.random.sample(self.grid.all_cells.cells, residents)):
            Resident(self, cell, number % 2)

    def step(self):
        self.agents.shuffle_do("step")

    def state(self):
        x, y = np.transpose([resident.cell.coordinate for resident in self.agents])
        return x, y, np.array([resident.group for resident in self.agents])
