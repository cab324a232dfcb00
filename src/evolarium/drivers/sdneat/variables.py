"""What an SDNEAT archive holds."""

from ...archive.schema import Variable

_RUN = ("method", "run")
_HISTORY = (*_RUN, "generation")
_GENE = (*_RUN, "gene")

VARIABLES = (
    Variable("method", ("method",), "str", "neat, sdneat or control."),
    Variable("run", ("run",), "int32", "The run's number."),
    Variable("generation", ("generation",), "int32", "The generation's number; the founders are 0."),
    Variable("solved", _RUN, "bool", "Whether the run has solved the task."),
    Variable("evaluations", _RUN, "int64", "Genomes evaluated up to the solution, or so far if there is none."),
    Variable("n_generations", _RUN, "int32", "Generations evaluated; 0 for a run that has not started."),
    Variable("champion_fitness", _RUN, "float64", "Of the genome that solved the task, or else of the fittest yet."),
    Variable(
        "unseen_score", _RUN, "float64", "The champion's score on cases that it never met; NaN if there are none."
    ),
    Variable("random_score", _RUN, "float64", "The same score of a founder, which is a random network."),
    Variable("best_fitness", _HISTORY, "float64", "The generation's highest fitness. A history is NaN after its run."),
    Variable("mean_fitness", _HISTORY, "float64", "The mean over the genomes that were evaluated."),
    Variable("n_species", _HISTORY, "float32", "Species."),
    Variable("mean_hidden_nodes", _HISTORY, "float32", "Hidden nodes in a genome."),
    Variable("mean_links", _HISTORY, "float32", "Enabled links in a genome."),
    Variable("duplicated_share", _HISTORY, "float32", "The mean share of a genome's genes that duplications made."),
    Variable("champion_innovation", _GENE, "int64", "The gene's innovation number; -1 after the champion's last gene."),
    Variable(
        "champion_source", _GENE, "int32", "The link's start. Nodes are the inputs, the bias, outputs, then hidden."
    ),
    Variable("champion_target", _GENE, "int32", "The link's end."),
    Variable("champion_weight", _GENE, "float64", "The link's weight."),
    Variable("champion_enabled", _GENE, "bool", "Whether the link is in the network."),
    Variable("champion_recurrent", _GENE, "bool", "Whether the link closes a cycle."),
    Variable("champion_segment", _GENE, "int16", "0, or which of the genome's duplications made the gene."),
    Variable("checkpoint_bytes", _RUN, "int64", "The size of the run's part of `checkpoints/file`; 0 once solved."),
    Variable("checkpoints/file", ("byte",), "uint8", "The unsolved runs' states in turn, each a series of .npy files."),
    Variable("network/inputs", ("kind",), "int32", "Every network's inputs, without the bias."),
    Variable("network/outputs", ("kind",), "int32", "Every network's outputs."),
    Variable("network/bias", ("kind",), "float64", "The bias node's value."),
    Variable("network/recurrent", ("kind",), "bool", "Whether networks are recurrent, or feed-forward."),
)
