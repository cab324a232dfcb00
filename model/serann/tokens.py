"""The tokens of the SeRANN language. Each carries its own spacing, so joining them gives the source."""

import ast
import re
import textwrap
import warnings
from functools import lru_cache

MAX_SOURCE_LENGTH = 10_000

# fmt: off
VOCABULARY = (
    "", "\n", " = ", "=", ", ", "(", ")", "[", "]", ".", *"0123456789",
    "X_layer", "g_layer", "con", "loss_weight",
    "Conv1D", "Conv2D", "Dense", "MaxPool2D", "BatchNormalization", "concatenate", "Reshape((1, -1))",
    "filters", "kernel_size", "strides", "units", "activation", "pool_size", "'relu'", "'sigmoid'",
)
# fmt: on
PADDING = VOCABULARY.index("")

_TOKEN = re.compile("|".join(map(re.escape, sorted(filter(None, VOCABULARY), key=len, reverse=True))) + "|.")
# The paper says `loss_weight` for what its authors' own sources call this.
_AUTHORS_NAME = re.compile(r"\bloss_balance\b")


class SourceError(ValueError):
    """A source that is not in the language, or that Python and Keras could not build."""


def tokenise(source: str) -> list[str]:
    """Split a source in standard spelling into tokens. A character that is in no token stands alone."""
    return _TOKEN.findall(source)


def syntax_tree(source: str) -> ast.Module:
    if len(source) > MAX_SOURCE_LENGTH:
        raise SourceError(f"the source has {len(source):,} characters; the limit is {MAX_SOURCE_LENGTH:,}")
    try:
        # Python warns of oddities such as `1if`, which mutants are full of.
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(_AUTHORS_NAME.sub("loss_weight", source))
    except SyntaxError as error:
        raise SourceError(f"line {error.lineno or 1}: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError):
        raise SourceError("Python cannot read the source") from None


def standardise(source: str) -> str:
    """Respell a typed source as the generator would: spacing, quotes, no comments, four decimals."""
    lines = ast.unparse(syntax_tree(textwrap.dedent(source.replace("\r\n", "\n"))))
    return re.sub(r"(?m)^(loss_weight = )(\d)(?:\.(\d{1,4}))?$", _four_decimals, lines)


def respelt(source: str) -> str:
    """As `standardise`, but a source that Python cannot read, such as a lethal mutant's, stays as it is."""
    try:
        # Most sources are standard already, and share their lines.
        return source if all(map(_is_standard, source.split("\n"))) else standardise(source)
    except SourceError:
        return source


@lru_cache(maxsize=32_768)
def _is_standard(line: str) -> bool:
    try:
        return standardise(line) == line != ""
    except SourceError:
        return False


def _four_decimals(match: re.Match[str]) -> str:
    return f"{match[1]}{match[2]}.{match[3] or '':0<4}"
