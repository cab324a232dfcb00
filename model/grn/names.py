"""The study's fixed terms, which can be had without loading Numba."""

# Fitness is divided into this many equal bins.
BINS = 100
# The walkers of a chain, or of the search for its weights.
WALKERS = 2
# The fitness at which the paper compares lineages with the chains' top bin.
ARRIVAL_BAND = (0.99, 0.991)

# The steps from I = 0 to 1, and the gap in the output that counts as bistable.
CRITERIA = {"strict": (1000, 1e-6), "loose": (100, 0.5)}
SWITCHES = ("monostable", "toggle", "one-way", "unswitchable")

MOTIFS = {
    "auto_activation": "Genes that activate themselves.",
    "auto_repression": "Genes that repress themselves.",
    "mutual_activation": "Pairs of genes that activate each other.",
    "mutual_repression": "Pairs of genes that repress each other.",
    "mutual_mixed": "Pairs in which one gene activates the other and is repressed by it.",
    "mutual_activation_auto": "Mutual activations in which both genes also activate themselves.",
    "mutual_repression_auto": "Mutual repressions in which both genes also activate themselves.",
    "coherent_feedforward": "Feed-forward loops of three genes whose two routes have the same sign.",
    "incoherent_feedforward": "Feed-forward loops of three genes whose two routes have opposite signs.",
    "positive_feedback": "Cycles of three genes with an even number of repressions.",
    "negative_feedback": "Cycles of three genes with an odd number of repressions.",
}
