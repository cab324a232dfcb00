"""From the settings to a ribosome, images and the ancestors' genotypes."""

from collections.abc import Iterator, Mapping
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...model.serann import (
    Dimensions,
    Images,
    ImagesError,
    Protocol,
    Ribosome,
    RibosomeError,
    SourceError,
    parse,
)
from ...model.serann.examples import split
from ...model.serann.generator import stream
from ...model.serann.network import count_units
from ...model.serann.ribosome.code import looks_like_bits
from .settings import GENERATED, Settings

_MOST_MISSES = 10_000


def load_ribosome(path: str | Path | None) -> Ribosome:
    try:
        return Ribosome.load(path) if path else Ribosome.default()
    except OSError as error:
        raise InputError(f"cannot read the ribosome {path}: {error.strerror}") from None
    except RibosomeError as error:
        raise InputError(str(error)) from None


def load_images(path: str | Path | None, protocol: Protocol) -> Images:
    try:
        images = Images.load(path) if path else Images.mnist()
        split(np.zeros((1, 1), np.uint8), protocol, images)
    except OSError as error:
        raise InputError(f"cannot read the images {path}: {error.strerror}") from None
    except ImagesError as error:
        raise InputError(str(error)) from None
    return images


def recorded_images(attributes: Mapping[Any, Any], path: str) -> tuple[Protocol, Images | None]:
    """An archive's protocol, and the images that it learnt; None for MNIST."""
    protocol, named = Protocol(**attributes["settings"]["development"]).resolved(), attributes["settings"]["images"]
    if named and not path:
        raise InputError(f"this run learnt the images of {named}: give that file with --images")
    images = load_images(path, protocol)
    if images.sha256() != attributes["input_sha256"]["images"]:
        raise InputError(f"{path or 'MNIST'} does not hold the images that this run learnt")
    return protocol, images if path else None


def founders(settings: Settings, ribosome: Ribosome, dimensions: Dimensions) -> np.ndarray:
    """Generation 0. A source must be viable and have a genotype; bits are taken as they are."""
    length, cap = settings.genotype_length, settings.development.max_parameters
    if length != ribosome.genotype_length:
        raise InputError(
            f"genotype_length is {length}, but the ribosome is for {ribosome.genotype_length} bits. Train one with "
            f'`evolarium ribosome train --genotype-length {length} --out FILE`, and set ribosome = "FILE"'
        )
    genotypes = {}
    for number, text in enumerate(settings.ancestors, 1):
        try:
            if text == GENERATED or text in genotypes:
                continue
            if looks_like_bits(text):
                genotypes[text] = ribosome.read_bits(text)
            elif (size := parse(text, dimensions).n_parameters) > cap:
                raise SourceError(f"it has {size:,} trainable parameters; development.max_parameters is {cap:,}")
            else:
                genotypes[text] = ribosome.genotype_of(text)
        except (SourceError, RibosomeError) as error:
            raise InputError(f"ancestor {number}: {error}") from None
    drawn, turns = _generated(settings, ribosome, dimensions), islice(cycle(settings.ancestors), settings.population)
    return np.array([next(drawn) if text == GENERATED else genotypes[text] for text in turns])


def candidates(settings: Settings, count: int) -> list[str]:
    """The bits of so many generated ancestors."""
    if count > settings.population:
        raise InputError(f"a population of {settings.population} cannot hold {count} candidates: raise it with --set")
    ribosome = load_ribosome(settings.ribosome)
    dimensions = load_images(settings.images, settings.development).dimensions(ribosome.genotype_length)
    return ["".join(map(str, bits)) for bits in islice(_generated(settings, ribosome, dimensions), count)]


def _generated(settings: Settings, ribosome: Ribosome, dimensions: Dimensions) -> Iterator[np.ndarray]:
    """Encodings of the seed's generated sources. Both the source and what its encoding decodes to, which a ribosome
    may alter, must be viable and within the stated limits."""
    limits = settings.generator
    parameters = min(limits.max_parameters, settings.development.max_parameters)

    def fits(source: str) -> bool:
        try:
            network = parse(source, dimensions)
        except SourceError:
            return False
        small = network.is_viable(parameters) and count_units(network.layers) <= limits.max_units
        return small and limits.min_loss_weight <= network.loss_weight <= limits.max_loss_weight

    misses = 0
    for source in stream(settings.seed, dimensions):
        if fits(source) and fits(ribosome.decode(encoding := ribosome.encode([source]))[0]):
            misses = 0
            yield encoding[0]
        elif (misses := misses + 1) == _MOST_MISSES:
            raise InputError(
                f"{misses:,} generated networks in a row were not viable under this ribosome with at most "
                f"{parameters:,} parameters, at most {limits.max_units:,} units and a loss_weight from "
                f"{limits.min_loss_weight} to {limits.max_loss_weight}: widen the limits in [generator], or "
                "development.max_parameters"
            )
