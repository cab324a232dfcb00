"""Dataset in, Dataset or text out."""
