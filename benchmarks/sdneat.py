"""NEAT beside neat-python, on one core with the same settings. Each evolves whole runs, breeding included."""

import math
import random
import tempfile
import time
from itertools import count
from pathlib import Path

import neat
import numpy as np

from evolarium.model.sdneat import Interface, Neat, evolution
from evolarium.model.sdneat.parameters import Rates
from evolarium.model.sdneat.poles import SOLVED_STEPS, Poles
from evolarium.model.sdneat.user_tasks import FunctionTask
from evolarium.model.sdneat.xor import Xor
from tests.model.sdneat.oracle import pole_action

SECONDS = 10
CASES = [((0.0, 0.0), 0), ((0.0, 1.0), 1), ((1.0, 0.0), 1), ((1.0, 1.0), 0)]

CONFIG = """
[NEAT]
fitness_criterion = max
fitness_threshold = {target}
no_fitness_termination = False
pop_size = {population}
reset_on_extinction = True
[DefaultGenome]
num_inputs = {inputs}
num_outputs = 1
num_hidden = 0
feed_forward = True
initial_connection = full_direct
activation_default = sigmoid
activation_options = sigmoid
activation_mutate_rate = 0
aggregation_default = sum
aggregation_options = sum
aggregation_mutate_rate = 0
compatibility_disjoint_coefficient = {n.disjoint_coefficient}
compatibility_weight_coefficient = {n.weight_coefficient}
conn_add_prob = {n.add_link}
conn_delete_prob = 0
node_add_prob = {n.add_node}
node_delete_prob = 0
single_structural_mutation = False
structural_mutation_surer = default
enabled_default = True
enabled_mutate_rate = 0
enabled_rate_to_true_add = 0
enabled_rate_to_false_add = 0
{attributes}
[DefaultSpeciesSet]
compatibility_threshold = {n.threshold}
[DefaultStagnation]
species_fitness_func = max
max_stagnation = {n.stagnation}
species_elitism = 2
[DefaultReproduction]
elitism = 1
survival_threshold = {n.breeding_share}
min_species_size = 1
"""


def their_config(settings, population, inputs, target):
    """Their sigmoid has a slope of 5, which a response of 0.98 makes 4.9. Their steps are normal, of our variance."""
    rate, root = settings.weight_mutation, math.sqrt(3)
    weight = {"init_type": "gaussian", "init_mean": 0, "init_stdev": 1 / root, "min_value": -8, "max_value": 8}
    weight |= {"mutate_power": settings.power / root, "mutate_rate": 0.9 * rate, "replace_rate": 0.1 * rate}
    fixed = weight | {"init_mean": 0.98, "init_stdev": 0, "mutate_rate": 0, "replace_rate": 0}
    kinds = {"weight": weight, "bias": weight, "response": fixed}
    attributes = "\n".join(f"{kind}_{key} = {value}" for kind, keys in kinds.items() for key, value in keys.items())
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "config")
        file.write_text(
            CONFIG.format(n=settings, population=population, inputs=inputs, target=target, attributes=attributes)
        )
        parts = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        return neat.Config(*parts, str(file))


def theirs(score, settings, population, inputs, target, generations):
    """Genomes, and summed fitness, a second."""
    config, scores = their_config(settings, population, inputs, target), []

    def evaluate(genomes, config):
        for _, genome in genomes:
            genome.fitness = score(neat.nn.FeedForwardNetwork.create(genome, config).activate)
            scores.append(genome.fitness)

    random.seed(0)
    start = time.perf_counter()
    while time.perf_counter() - start < SECONDS:
        neat.Population(config).run(evaluate, generations)
    return np.array([len(scores), sum(scores)]) / (time.perf_counter() - start)


def ours(task, settings, population, generations):
    rates, totals = Rates.of(settings), np.zeros(2)
    evolution.step(evolution.start(population, task.interface, rates, np.random.SeedSequence(0)), task, "neat", rates)
    start = time.perf_counter()
    for seed in count():
        run = evolution.start(population, task.interface, rates, np.random.SeedSequence(seed))
        while not run.solved and run.generations < generations:
            before, (run, record) = run.evaluations, evolution.step(run, task, "neat", rates)
            totals += (run.evaluations - before) * np.array([1, record.mean_fitness])
        if (seconds := time.perf_counter() - start) > SECONDS / 3:
            return totals / seconds


def xor(network):
    errors = [abs(network(inputs)[0] - output) for inputs, output in CASES]
    return 16.0 if max(errors) < 0.5 else (4 - sum(errors)) ** 2


def balance(network):
    state, fallen = (0, 0, math.radians(1), 0, 0, 0), math.radians(36)
    for step in range(SOLVED_STEPS):
        inputs = state[0] / 4.8, state[1] / 2, state[2] / 0.52, state[3] / 2, state[4] / 0.52, state[5] / 2
        state = pole_action(state, 20 * (network(inputs)[0] - 0.5))
        if abs(state[0]) > 2.4 or abs(state[2]) > fallen or abs(state[4]) > fallen:
            return step
    return SOLVED_STEPS


def many_calls(network):
    """The hardest case for us: a tiny network, and nothing but calls to it."""
    return sum(network(inputs)[0] for inputs, _ in CASES * 250)


def race(name, unit, task, score, settings, target, population=150, generations=100):
    column = unit == "steps"
    mine = ours(task, settings, population, generations)[int(column)]
    peer = theirs(score, settings, population, task.interface.inputs, target, generations)[int(column)]
    print(f"{name}: ours {mine:,.0f} {unit} a second, neat-python {peer:,.0f}: {mine / peer:.1f}x", flush=True)


def function(score, inputs, target):
    return FunctionTask(score, Interface(inputs, 1), np.random.SeedSequence(0), target)


if __name__ == "__main__":
    on_poles = Neat(power=1.8, breeding_share=0.4)
    race("XOR", "genomes", Xor(), xor, Neat(), 16)
    race("XOR, population 1,500", "genomes", Xor(), xor, Neat(), 16, population=1500)
    race("double pole", "steps", Poles(), balance, on_poles, SOLVED_STEPS)
    race("XOR in Python", "genomes", function(xor, 2, 16), xor, Neat(), 16)
    race("double pole in Python", "steps", function(balance, 6, SOLVED_STEPS), balance, on_poles, SOLVED_STEPS)
    race("1,000 calls in Python", "genomes", function(many_calls, 2, 9999), many_calls, Neat(), 9999, generations=10)
