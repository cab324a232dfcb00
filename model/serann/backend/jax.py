"""Keras on JAX."""

import os

from . import loading

# XLA would otherwise time its kernels and take the quickest, and share a CPU's sums among threads.
os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} --xla_gpu_deterministic_ops=true"
os.environ["PJRT_NPROC"] = "1"
# Ranks may share a GPU.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

with loading("jax"):
    import jax
    import keras

    has_gpu = jax.default_backend() == "gpu"

# As on TensorFlow, float64 stays float64.
keras.config.set_x64_mode("explicit_x64")

__all__ = ["has_gpu", "jax", "keras"]
