"""The tasks against their published specifications, and the simulator against geometry."""

import math
from itertools import product

import gymnasium
import numba
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from evolarium.model.sdneat import Interface, Network, arena, evolution, poles
from evolarium.model.sdneat.agents import AgentTask, world
from evolarium.model.sdneat.breeding import founders
from evolarium.model.sdneat.environments import Agents, Bodies, Environment
from evolarium.model.sdneat.genome import minimal
from evolarium.model.sdneat.task import TaskError
from evolarium.model.sdneat.user_tasks import FunctionTask, GymnasiumTask, Player
from evolarium.model.sdneat.xor import Xor
from tests.model.sdneat import oracle
from tests.model.sdneat.genomes import genomes_of, rates

SEED = np.random.SeedSequence(0)
POLES = {"power": 1.8, "breeding_share": 0.4}
BLIND = POLES | {"weight_coefficient": 3, "threshold": 4, "add_link": 0.3, "recurrent": 0.2}


def evolve(task, limit, size=150, **changes):
    run = evolution.start(size, task.interface, rates(**changes), SEED)
    while not run.solved and run.generations < limit:
        run, _ = evolution.step(run, task, "neat", rates(**changes))
    return run


@pytest.mark.parametrize("recurrent", [0, 0.2])
def test_a_solution_of_xor_is_one(recurrent):
    task = Xor(recurrent > 0)
    run = evolve(task, 500, recurrent=recurrent)
    errors = []
    for a, b in product((0, 1), repeat=2):
        network = oracle.from_json(Network(run.champion, task.interface).to_json())
        outputs = [network([a, b]) for _ in range(run.champion["target"].max() - 2)]
        errors.append(abs(outputs[-1][0] - (a ^ b)))
    assert run.solved and max(errors) < 0.5
    assert run.champion_fitness == pytest.approx((4 - sum(errors)) ** 2)
    assert (run.generations - 1) * 150 < run.evaluations <= run.generations * 150


@numba.njit
def sense(bodies, walls, readings):
    arena._sense(bodies, walls, readings)


def test_the_plain_twin_integrates_wielands_equations():
    state = [0.1, -0.3, 0.2, 0.5, -0.3, 1.0]
    exact = solve_ivp(lambda t, s: oracle.pole_rates(s, 4.0), (0, 0.02), state, rtol=1e-12, atol=1e-12).y[:, -1]
    np.testing.assert_allclose(oracle.pole_action(state, 4.0), exact, atol=1e-4)


@pytest.mark.parametrize(("task", "changes"), [(poles.Poles(), POLES), (poles.BlindPoles(), BLIND)])
def test_fitness_on_the_poles_is_that_of_the_plain_twin(task, changes):
    blind = task.interface.inputs == 3
    population = evolve(task, 14 if blind else 10, 500 if blind else 150, **changes).population
    fitness, _ = task.evaluate(population, 0)
    lengths = []
    for index in np.argsort(fitness)[[0, *range(-60, 0, 3), -1]]:
        states = oracle.balance(Network(population.genome(index), task.interface), 1000, blind)
        lengths.append(len(states))
        # Balancing is chaotic, so rounding parts the twins after some hundreds of steps.
        if len(states) < 200:
            assert fitness[index] == pytest.approx(oracle.gruau(states) if blind else len(states), rel=1e-5)
    assert any(100 <= length < 200 for length in lengths)


def test_champions_of_the_poles_balance_them_in_the_plain_twin():
    run = evolve(poles.Poles(), 200, **POLES)
    assert (run.solved, run.champion_fitness) == (True, 100_000)
    assert len(oracle.balance(Network(run.champion, poles.Poles().interface), 5000)) == 5000

    task = poles.BlindPoles()
    run = evolve(task, 300, 1000, **BLIND)
    assert run.solved and task.test(run.champion) >= 200
    assert poles.steps_balanced(run.champion, task.interface, poles.START, 100_000) == 100_000
    ranges = np.array([2.16, 1.35, math.radians(3.6), math.radians(8.6)])
    starts = [[*(2 * np.array(q) - 1) * ranges, 0, 0] for q in product([0.05, 0.25, 0.5, 0.75, 0.95], repeat=4)]
    lasting = [poles.steps_balanced(run.champion, task.interface, tuple(map(float, s)), 1000) == 1000 for s in starts]
    assert sum(lasting) == task.test(run.champion)
    plain = [len(oracle.balance(Network(run.champion, task.interface), 1000, True, s)) == 1000 for s in starts[::16]]
    assert np.mean(np.equal(plain, lasting[::16])) >= 0.9


def robot(turn, speed):
    """A controller that ignores its sensors: each output is a function of the bias's weight."""
    genes = minimal(Interface(14, 2))
    genes["weight"][[14, 29]] = turn, speed
    return genes


def episode(genes, steps=100, **environment):
    task = AgentTask(Agents(steps=steps, environments=[Environment(name="a", **environment)]), SEED, False, 1)
    return task.film(genes, 0)


def test_scores_count_goals_reached_or_steps_survived():
    centre, east = [50, 50, 50, 50], [80, 50, 80, 50]
    assert episode(robot(0, -8), start=centre, goals=Bodies(count=2, region=east))[1] == pytest.approx(0.5 * 0.7 / 2)
    film, score = episode(robot(0, -8), start=centre, pursuers=Bodies(count=1, speed=0.8, region=east))
    assert (len(film) - 1, score) == (33, 0.32)
    assert episode(robot(0, -8), start=centre, obstacles=Bodies(count=1, region=east))[1] == 1
    film, score = episode(robot(0, 8), 2000, start=centre, goals=Bodies(count=3, speed=1, radius=15))
    assert score == 1 and (film[-1]["kind"][1:] == arena.EATEN).all()


def gap(points, wall):
    start, along = wall[:2], wall[2:] - wall[:2]
    share = np.clip((points - start) @ along / (along @ along), 0, 1)
    return np.linalg.norm(points - start - share[..., None] * along, axis=-1)


def test_nothing_passes_a_wall_or_outruns_its_speed():
    wedge = Environment(name="wedge", walls=[[10, 10, 90, 20], [10, 30, 90, 20]], pursuers=Bodies(count=3, speed=0.2))
    task = AgentTask(Agents(steps=600, environments=[*Agents().environments, wedge]), SEED, False, 1)
    touches = 0
    for genes, index in product(genomes_of(founders(25, task.interface, rates(), SEED)), range(4)):
        film, _ = task.film(genes, index)
        places = np.stack([film["x"], film["y"]], axis=-1)
        solid = np.isin(film[0]["kind"], [arena.ROBOT, arena.PURSUER])
        gaps = np.min([gap(places[:, solid], wall) for wall in task.unseen[index].walls], axis=0)
        assert gaps.min() > 2 - 1e-6 and ((places > 0) & (places < 100)).all()
        assert (np.linalg.norm(np.diff(places, axis=0), axis=-1) <= 1.5 * film[0]["speed"] + 1e-9).all()
        touches += (gaps < 2.001).sum()
    assert touches > 100


def test_the_sensors_read_what_marching_along_the_rays_finds():
    crowded = Environment(
        name="a", walls=[[20, 20, 70, 40], [50, 60, 50, 90]], goals=Bodies(count=3), obstacles=Bodies(count=8, radius=5)
    )
    layouts, walls = world(crowded, 40, np.random.default_rng(0))
    reach = np.arange(0, 30, 0.002)
    for bodies in layouts:
        heading, centres = math.atan2(bodies[0]["dy"], bodies[0]["dx"]), np.column_stack([bodies["x"], bodies["y"]])
        expected = np.zeros(14)
        for ray, angle in enumerate(heading + np.radians([-90, -45, 0, 45, 90, 180])):
            points = centres[0] + reach[:, None] * [math.cos(angle), math.sin(angle)]
            hit = np.min([gap(points, wall) for wall in walls], axis=0) < 0.0011
            hit |= (np.linalg.norm(points[:, None] - centres[4:], axis=-1) <= 5).any(axis=1)
            expected[ray] = 1 - reach[hit.argmax()] / 30 if hit.any() else 0
        offsets = centres - centres[0]
        slices = np.rint((np.arctan2(offsets[:, 1], offsets[:, 0]) - heading) / (np.pi / 2)).astype(int) % 4
        distances = np.linalg.norm(offsets, axis=1)
        expected[6 + slices[1 + distances[1:4].argmin()]] = 1
        np.maximum.at(expected, 10 + slices[4:], 1 - (distances[4:] - 5) / 30)
        sense(bodies, walls, readings := np.empty(arena.SENSORS))
        np.testing.assert_allclose(readings, expected, atol=0.002)


def test_a_champion_beats_random_controllers_on_unseen_layouts():
    task = AgentTask(Agents(layouts=4, unseen_layouts=20), SEED, False, 0.9)
    champion = task.unseen_scores(evolve(task, 15, power=1, add_link=0.1).champion)
    random = np.array([task.unseen_scores(genes) for genes in genomes_of(founders(50, task.interface, rates(), SEED))])
    assert (champion > random.mean(axis=0) + 0.2).all() and champion.mean() > random.mean(axis=1).max()


@pytest.mark.parametrize("value", [math.nan, None, math.inf, "1", [1.0, 2.0], np.float32("nan")])
def test_a_fitness_that_is_no_number_names_its_genome(value):
    scores = iter([1, np.float32(2), np.array([3.0]), value])
    task = FunctionTask(lambda network: next(scores), Interface(2, 1), SEED, math.inf)
    with pytest.raises(TaskError, match="generation 4, genome 3: its fitness is"):
        task.evaluate(founders(9, task.interface, rates(), SEED), 4)


def test_a_gymnasium_champion_earns_its_fitness_in_a_plain_loop():
    player = Player("CartPole-v1", 10_000)
    task = GymnasiumTask(player, 2, SEED, False, player.threshold)
    run = evolve(task, 30, size=50)
    network, environment, total = Network(run.champion, task.interface), gymnasium.make("CartPole-v1"), 0
    for seed in range(10):
        observation, over = environment.reset(seed=seed)[0], False
        while not over:
            observation, reward, *ends, _ = environment.step(int(np.argmax(network(observation))))
            total, over = total + reward, any(ends)
    assert run.solved and task.test(run.champion) == total / 10 > 100


@pytest.mark.parametrize("name", ["Pendulum-v1", "FrozenLake-v1", "Blackjack-v1"])
def test_other_spaces_of_observations_and_actions_play(name):
    player = Player(name, 20)
    task = GymnasiumTask(player, 1, SEED, False, math.inf)
    assert math.isfinite(evolve(task, 2, size=5).champion_fitness)
    space = gymnasium.make(name).action_space
    assert all(space.contains(player.action([value] * player.outputs)) for value in (0.0, 0.3, 1.0))
