"""Slow, plain twins of the kernels, to read beside the papers."""

import json
import math

import networkx


def from_json(text):
    """A function that evaluates an exported network as docs/sdneat.md says to."""
    net = json.loads(text)
    values = dict.fromkeys(net["order"], 0.0)

    def call(inputs):
        values.update(enumerate([*inputs, net["bias"]]))
        seen = dict(values) if net["recurrent"] else values
        for node in net["order"]:
            links = [link for link in net["links"] if link["target"] == node and link["enabled"]]
            values[node] = 1 / (1 + math.exp(-net["slope"] * sum(li["weight"] * seen[li["source"]] for li in links)))
        return [values[net["inputs"] + 1 + output] for output in range(net["outputs"])]

    return call


def forward_graph(genes):
    graph = networkx.DiGraph(genes[["source", "target"]][~genes["recurrent"]].tolist())
    graph.add_nodes_from(genes["target"].tolist())
    return graph


def feed_forward(genes, interface, inputs):
    def value(node):
        if node <= interface.inputs:
            return [*inputs, interface.bias][node]
        links = genes[(genes["target"] == node) & genes["enabled"]]
        return 1 / (1 + math.exp(-4.9 * sum(link["weight"] * value(link["source"]) for link in links)))

    return [value(interface.inputs + 1 + output) for output in range(interface.outputs)]


def segment_by_walking(genes, interface, rng):
    """The thesis's search. It never ends if there is no segment."""
    outputs = range(interface.inputs + 1, interface.inputs + 1 + interface.outputs)
    links = genes[["source", "target", "enabled", "recurrent"]].tolist()
    while True:
        node, path = rng.randrange(interface.inputs), []
        while node not in outputs:
            exits = [i for i, (source, _, on, back) in enumerate(links) if source == node and on and not back]
            if not exits:
                break
            path.append(rng.choice(exits))
            node = links[path[-1]][1]
        if node in outputs and len(path) > 1:
            return tuple(path)


def distance(one, other, c1, c2, c3):
    first, second = (dict(genes[["innovation", "weight"]].tolist()) for genes in (one, other))
    unmatched, matched = first.keys() ^ second.keys(), first.keys() & second.keys()
    excess = sum(number > min(max(first), max(second)) for number in unmatched)
    difference = sum(abs(first[number] - second[number]) for number in matched) / len(matched)
    return c1 * excess + c2 * (len(unmatched) - excess) + c3 * difference


def pole_rates(state, force):
    """Wieland's equations."""
    push, mass, terms = force, 1.0, []
    for m, half, angle, velocity in ((0.1, 0.5, state[2], state[3]), (0.01, 0.05, state[4], state[5])):
        sine, cosine = math.sin(angle), math.cos(angle)
        h = 2e-6 * velocity / (m * half) - 9.8 * sine
        push += m * half * velocity * velocity * sine + 0.75 * m * cosine * h
        mass += m * (1 - 0.75 * cosine * cosine)
        terms.append((half, cosine, h))
    cart = push / mass
    long, short = (-0.75 * (cart * cosine + h) / half for half, cosine, h in terms)
    return state[1], cart, state[3], long, state[5], short


def pole_action(state, force):
    for _ in range(2):
        k1 = pole_rates(state, force)
        k2 = pole_rates([s + 0.005 * k for s, k in zip(state, k1, strict=True)], force)
        k3 = pole_rates([s + 0.005 * k for s, k in zip(state, k2, strict=True)], force)
        k4 = pole_rates([s + 0.01 * k for s, k in zip(state, k3, strict=True)], force)
        state = [s + 0.01 / 6 * (a + 2 * b + 2 * c + d) for s, a, b, c, d in zip(state, k1, k2, k3, k4, strict=True)]
    return state


def balance(controller, limit, blind=False, state=(0, 0, math.pi / 180, 0, 0, 0)):
    """The states after each step for which the poles stood."""
    states, fallen = [], math.radians(36)
    while len(states) < limit:
        inputs = [state[0] / 4.8, state[1] / 2, state[2] / 0.52, state[3] / 2, state[4] / 0.52, state[5] / 2]
        state = pole_action(state, 20 * (controller(inputs[::2] if blind else inputs)[0] - 0.5))
        if abs(state[0]) > 2.4 or abs(state[2]) > fallen or abs(state[4]) > fallen:
            break
        states.append(state)
    return states


def gruau(states):
    jiggle = sum(abs(value) for state in states[-100:] for value in state[:4])
    return 0.1 * len(states) / 1000 + (0.9 * 0.75 / jiggle if len(states) >= 100 else 0)
