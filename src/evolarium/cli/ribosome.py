"""`ribosome train`, `import`, `encode`, `decode` and `check`."""

import os
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from ..errors import InputError
from ..mpi import launch

app = App(name="ribosome", help="Train and use the ribosome, which translates SeRANN genotypes into sources.")

RibosomeFile = Annotated[
    str | None,
    Parameter(
        help="A file from `evolarium ribosome train` or `import`, or `affine` for the packaged ribosome of the "
        "paper's architecture. By default, the packaged one with slots."
    ),
]
STEPS = {"slots": 18_000, "affine": 8_000}
Text = Annotated[str, Parameter(allow_leading_hyphen=True)]


@app.command
def train(
    *,
    out: Path,
    architecture: Literal["slots", "affine"] = "slots",
    genotype_length: int = 100,
    steps: int | None = None,
    seed: int = 0,
) -> None:
    """Train a ribosome on generated sources. The defaults are those of the packaged ones.

    Parameters
    ----------
    out
        The file to write, which must not exist.
    architecture
        `slots` gives each line a place of its own, and has a deep decoder. `affine` is the paper's.
    genotype_length
        Bits in a genotype.
    steps
        Batches to train on. By default 18,000 for `slots`, and 8,000 for `affine`.
    seed
        Fixes the sources and the training.
    """
    launch.bind()
    from ..model.serann.ribosome.code import MAX_GENOTYPE_LENGTH, MIN_GENOTYPE_LENGTH
    from ..progress import reporting

    steps = STEPS[architecture] if steps is None else steps
    _within("--genotype-length", genotype_length, MIN_GENOTYPE_LENGTH, MAX_GENOTYPE_LENGTH)
    _within("--steps", steps, 1, 10_000_000)
    _within("--seed", seed, 0, 2**63 - 1)
    _check_new(out)
    from ..model.serann.ribosome import affine_training, training

    with reporting("steps", 0, steps) as reporter:

        def on_step(step: int) -> None:
            if step % 1000:
                reporter.advance(step)
            else:
                reporter.committed(step, f"step {step:,} of {steps:,}")

        reporter.say("Generating sources to train on.")
        ribosome = (affine_training if architecture == "affine" else training).train(
            genotype_length, steps, seed, on_step
        )
    _write(out, ribosome.file)
    check(ribosome=str(out.absolute()))


@app.command(name="import")
def import_(model: Path, /, *, vocabulary: Path, encodings: Path, out: Path) -> None:
    """Convert the SeRANN authors' published ribosome into a ribosome file.

    A SavedModel is code, and this command runs it: import only one that you trust. The file that it writes
    holds arrays alone.

    Parameters
    ----------
    model
        Their TensorFlow 2 SavedModel, as a zip or a folder.
    vocabulary
        Their CSV of tokens, with the columns `token` and `index`.
    encodings
        Their .npz of genotypes. SeRANNs train on the first 60,000.
    out
        The file to write, which must not exist.
    """
    launch.bind()
    from ..drivers.text import read_text
    from ..model.serann import Dimensions, RibosomeError, is_viable
    from ..model.serann.ribosome import conversion, published

    _check_new(out)
    try:
        tokens, examples = published.read_vocabulary(read_text(vocabulary)), published.read_encodings(encodings)
        with published.open_model(model) as loaded:
            print("Reading the model's matrices from its outputs. This can take a few minutes.")
            ribosome = conversion.convert(loaded, tokens, examples)
    except RibosomeError as error:
        raise InputError(str(error)) from None
    # Tokens in another order would pass every check of sizes, but spell nonsense.
    sources = ribosome.decode(examples[:1000])
    viable = sum(is_viable(source, Dimensions(ribosome.genotype_length)) for source in sources)
    if not viable:
        raise InputError(
            f"none of the first {len(sources):,} encodings decodes to a viable source: are the three files from the "
            f"same ribosome? The first decodes to {sources[0][:120]!r}"
        )
    record = ribosome.recipe["imported"]
    print(
        f"It spells the same as the model for {record['same']:,} of {record['checked']:,} random genotypes.\n"
        f"Of the first {len(sources):,} of its {len(examples):,} encodings, {viable:,} decode to a viable source."
    )
    _write(out, ribosome.file)


@app.command
def encode(file: Text = "-", /, *, ribosome: RibosomeFile = None) -> None:
    """Print a genotype that decodes to a source exactly, or else show the nearest source and its genotype.

    Parameters
    ----------
    file
        A file that holds the source, or - for standard input.
    """
    from ..drivers.serann.founders import load_ribosome
    from ..model.serann import Dimensions, SourceError, parse, standardise

    code = load_ribosome(ribosome)
    try:
        source = standardise(_read(file))
        parse(source, Dimensions(code.genotype_length))
        print("".join(map(str, code.genotype_of(source))))
    except SourceError as error:
        raise InputError(str(error)) from None


@app.command
def decode(genotypes: Text = "-", /, *, ribosome: RibosomeFile = None) -> None:
    """Print the source of each genotype, under a comment that says whether it is viable.

    Parameters
    ----------
    genotypes
        A string of bits, a file with one on each line, or - for standard input.
    """
    from ..drivers.serann.founders import load_ribosome
    from ..model.serann import Dimensions, RibosomeError, SourceError, parse
    from ..model.serann.ribosome.code import looks_like_bits

    code = load_ribosome(ribosome)
    bits = []
    for number, line in enumerate((genotypes if looks_like_bits(genotypes) else _read(genotypes)).splitlines(), 1):
        try:
            bits += [code.read_bits(line)] if line.strip() else []
        except RibosomeError as error:
            raise InputError(f"line {number}: {error}") from None
    if not bits:
        raise InputError("there is no genotype to decode")
    for index, source in enumerate(code.decode(bits)):
        try:
            network = parse(source, Dimensions(code.genotype_length))
            verdict = f"{'viable' if network.is_viable() else 'over the cap'}: {network.n_parameters:,} parameters"
        except SourceError as error:
            verdict = f"does not build ({error})"
        print("\n" * bool(index) + f"# {verdict}\n{source}")


@app.command
def check(*, ribosome: RibosomeFile = None, sources: int = 5000, seed: int = 0) -> None:
    """Measure a ribosome on generated sources that it has not seen.

    Parameters
    ----------
    sources
        How many to generate.
    seed
        Fixes the sources.
    """
    launch.bind()
    from ..drivers.serann.founders import load_ribosome
    from ..model.serann.ribosome.check import check

    _within("--sources", sources, 1, 1_000_000)
    _within("--seed", seed, 0, 2**63 - 1)
    quality = check(load_ribosome(ribosome), sources, seed=seed)
    print(
        f"Of {sources:,} unseen sources:\n"
        f"  {quality.within_length:6.1%} are within the ribosome's length\n"
        f"  {quality.exact:6.1%} decode exactly\n"
        f"  {quality.builds:6.1%} decode to a source that builds, the parameter cap aside\n"
        f"  {quality.loss_weight_exact:6.1%} keep their loss_weight\n"
        f"Of the {quality.viable_sources:,} that are viable and within its length:\n"
        f"  {quality.stay_viable:6.1%} encode to a viable source\n"
        f"  {quality.same_layers:6.1%} encode to a viable source that differs at most in its numbers\n"
        f"Of all single-bit mutants of {quality.parents} viable parents:\n"
        f"  {quality.synonymous:6.1%} are synonymous (standard error {quality.synonymous_error:.1%})\n"
        f"  {quality.non_synonymous:6.1%} are non-synonymous\n"
        f"  {quality.lethal:6.1%} are lethal (standard error {quality.lethal_error:.1%}), "
        f"{quality.lethal_by_cap:.1%} by the cap\n"
        f"One bit can both raise and lower loss_weight by under 0.1 in {quality.small_steps:.1%} of parents.\n"
        f"Among the genotypes that SeRANNs train on, the rarer allele's frequency is {quality.minor_allele[1]:.2f} "
        f"at the median site, and {quality.minor_allele[0]:.2f} at the least.\n"
        f"Decoding runs at {quality.genotypes_per_second:,.0f} genotypes a second, "
        f"and {quality.offspring_per_second:,.0f} for one parent's offspring."
    )


def _check_new(out: Path) -> None:
    if out.exists():
        raise InputError(f"{out} exists: choose another --out")
    if not out.parent.is_dir() or not os.access(out.parent, os.W_OK):
        raise InputError(f"{out.parent} is not a folder that can be written to")


def _write(out: Path, ribosome: bytes) -> None:
    with out.open("xb") as file:
        file.write(ribosome)
    print(f"The ribosome is in {out}.")


def _within(option: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise InputError(f"{option} must be from {least:,} to {most:,}, not {value}")


def _read(file: str) -> str:
    from ..drivers.text import read_text

    return read_text(Path("/dev/stdin" if file == "-" else file))
