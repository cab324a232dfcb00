"""From the settings to a ribosome, images and the ancestors' genotypes."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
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
    is_viable,
    parse,
)
from ...model.serann.examples import split
from ...model.serann.generator import stream
from ...model.serann.ribosome.code import looks_like_bits
from .settings import Settings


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
            if looks_like_bits(text):
                genotypes[text] = ribosome.read_bits(text)
            elif (size := parse(text, dimensions).n_parameters) > cap:
                raise SourceError(f"it has {size:,} trainable parameters; development.max_parameters is {cap:,}")
            elif text not in genotypes:
                genotypes[text] = ribosome.genotype_of(text)
        except (SourceError, RibosomeError) as error:
            raise InputError(f"ancestor {number}: {error}") from None
    return np.resize([genotypes[text] for text in settings.ancestors], (settings.population, length))


def generated(settings: Settings, count: int) -> list[str]:
    """Sources from the generator that are viable, and that the ribosome can make."""
    if count > settings.population:
        raise InputError(f"a population of {settings.population} cannot hold {count} candidates: raise it with --set")
    ribosome, protocol = load_ribosome(settings.ribosome), settings.development
    dimensions, sources = load_images(settings.images, protocol).dimensions(ribosome.genotype_length), []
    for source in islice(stream(settings.seed, dimensions), 100 * count):
        with suppress(SourceError):
            if is_viable(source, dimensions, protocol.max_parameters) and ribosome.genotype_of(source).size:
                sources.append(source)
        if len(sources) == count:
            return sources
    raise InputError(f"under one generated source in 100 is viable and has a genotype, so {count} were not found")
