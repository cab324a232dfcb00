"""The science: arrays and a seed in, arrays out."""
