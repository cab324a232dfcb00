"""What a GRN archive holds."""

from ...archive.schema import Variable
from ...model.grn.names import MOTIFS, SWITCHES

_SWITCH = ", ".join(f"{code} {name}" for code, name in enumerate(SWITCHES))

_EDGES = {
    "edge_source": ("uint8", "The regulating gene. Gene 0 is the input, and the last is the output."),
    "edge_target": ("uint8", "The regulated gene."),
    "edge_sign": ("int8", "1 for activation, -1 for repression."),
    "edge_essential": ("bool", "Whether fitness is below `essential_below` without this edge."),
}
_MEASURES = {
    "weight": ("int16", "How many samples this one stands for, after thinning."),
    "fitness": ("float32", "The fitness, with no cap."),
    "robustness": ("float32", "The mean fitness after deleting one edge."),
    "n_essential": ("int16", "Essential edges."),
    "n_effective": ("uint8", "Genes with a path to the output, the output included."),
    "bistable_strict": ("bool", "Whether sweeps of the input in steps of 0.001 differ by over 1e-6."),
    "bistable_loose": ("bool", "Whether sweeps of the input in steps of 0.01 differ by over 0.5."),
    "switch_strict": ("uint8", f"The class of switch by the strict criterion: {_SWITCH}."),
    "switch_loose": ("uint8", f"The class of switch by the loose criterion: {_SWITCH}."),
    "n_paths": ("int32", "Simple paths from the input to the output; a lower bound if `paths_capped`."),
    "paths_capped": ("bool", "Whether the count of paths stopped at `max_paths`, or its search at its limit."),
    **{f"n_{name}": ("int32", description) for name, description in MOTIFS.items()},
}
_LINEAGE = {
    "lineage": ("int32", "The independent population."),
    "generation": ("int32", "The generation in which the network was born; 0 for a founder."),
    "duration": ("int32", "The generations for which the lineage stayed on this network."),
}
_ORIGINS = {
    "sampled": {
        "chain": ("int32", "The independent chain."),
        "proposal": ("int64", "The chain's proposals so far."),
    },
    "random": {},
    "evo50": _LINEAGE,
    "evo90": _LINEAGE,
    "steady": {
        "lineage": _LINEAGE["lineage"],
        "generation": ("int32", "The generation that was sampled."),
        "first_arrival": ("bool", "Whether this is when all survivors first reached the cap, or the steady state."),
    },
}
_PACKED = "Each edge is 256 * target + 2 * source + (1 if it represses)."
_GENERATOR = "The random generator's state, as its high and low 64 bits."

VARIABLES = (
    *(
        Variable(f"{group}/{name}", dimensions, *declaration)
        for group, origins in _ORIGINS.items()
        for dimensions, declarations in ((("sample",), origins | _MEASURES), (("sample", "edge"), _EDGES))
        for name, declaration in declarations.items()
    ),
    Variable(
        "sampled/log10_omega",
        ("bin",),
        "float64",
        "log10 of the share of all networks in each hundredth of fitness; "
        "NaN if not reached, and everywhere until the chains have converged.",
    ),
    Variable("sampled/log10_omega_error", ("bin",), "float64", "Its standard error, by a jackknife over chains."),
    Variable(
        "weights/log10_omega",
        ("bin",),
        "float64",
        "Wang-Landau's rough estimate, by which the chains weigh bins; NaN if not reached.",
    ),
    Variable("chains/steps", ("chain",), "int64", "Proposals so far."),
    Variable("chains/histogram", ("chain", "bin"), "int64", "Proposals after which the chain was in each bin."),
    Variable("chains/crossings", ("chain", "walker"), "int64", "Journeys between the lowest and highest weighted bin."),
    Variable("chains/round_trips", ("chain",), "int64", "Journeys there and back, by both walkers."),
    Variable("chains/flatness", ("chain",), "float64", "The histogram's least count over its mean, in weighted bins."),
    Variable("chains/state", ("chain", "walker", "edge"), "int16", f"Each walker's latest network. {_PACKED}"),
    Variable("chains/generator", ("chain", "word"), "uint64", _GENERATOR),
    Variable("populations/steps", ("lineage",), "int64", "Generations so far of each run in `steady`."),
    Variable("populations/arrived", ("lineage",), "bool", "Whether all its survivors have reached the cap."),
    Variable("populations/state", ("lineage", "individual", "edge"), "int16", f"Its latest networks. {_PACKED}"),
    Variable("populations/generator", ("lineage", "word"), "uint64", _GENERATOR),
)
