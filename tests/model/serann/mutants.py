"""Sources one or a few mutations away from generated ones."""

import numpy as np

from evolarium.model.serann import Ribosome, generate, tokenise
from evolarium.model.serann.tokens import VOCABULARY

KINDS = [
    list("0123456789"),
    ["X_layer", "g_layer", "con", "loss_weight"],
    ["Conv1D", "Conv2D", "Dense", "MaxPool2D", "BatchNormalization"],
    ["filters", "kernel_size", "strides", "units", "activation", "pool_size"],
]


def token_mutants(n, seed):
    """One to three edits each. Half swap a token for one of its kind, since most other edits break the syntax."""
    rng = np.random.default_rng(seed)
    for source in generate(n, seed):
        tokens = tokenise(source)
        for _ in range(rng.choice([1, 1, 1, 2, 3])):
            at, edit = rng.integers(len(tokens)), rng.integers(6)
            if edit < 3:
                # Replace, delete or insert.
                new = [] if edit == 1 else [VOCABULARY[rng.integers(1, len(VOCABULARY))]]
                tokens[at : at + (edit < 2)] = new
            else:
                kind = KINDS[rng.integers(len(KINDS))]
                if places := [index for index, token in enumerate(tokens) if token in kind]:
                    tokens[rng.choice(places)] = str(rng.choice(kind))
        yield "".join(tokens)


def decoded_mutants(n, seed):
    """A quarter from random genotypes; the rest from encodings with about 2% to 12% of their bits flipped."""
    rng = np.random.default_rng(seed)
    ribosome = Ribosome.default()
    genotypes = ribosome.encode(generate(n, seed))
    return ribosome.decode(genotypes ^ (rng.random(genotypes.shape) < rng.choice([0.02, 0.05, 0.12, 0.5], (n, 1))))


def affine_mutants(n, seed):
    """Under the affine ribosome, which garbles whole lines. Its encodings have about two bits flipped."""
    rng, ribosome = np.random.default_rng(seed), Ribosome.load("affine")
    genotypes = ribosome.examples[rng.choice(len(ribosome.examples), n, replace=False)]
    return ribosome.decode(genotypes ^ (rng.random(genotypes.shape) < 0.02))
