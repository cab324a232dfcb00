"""Keras on TensorFlow."""

import contextlib
import os
import sys

from . import loading

# oneDNN would otherwise cache 1,024 compiled kernels.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")

with loading("tensorflow"), contextlib.ExitStack() as _stack:
    if "jax" not in sys.modules:
        # TensorFlow would import it for a converter, which costs every rank a second and 100 MB.
        sys.modules["jax"] = None  # type: ignore[assignment]
        _stack.callback(sys.modules.pop, "jax")
    import keras
    import tensorflow as tf

    _gpus = tf.config.list_physical_devices("GPU")

# These cannot be changed once the caller's own program has used TensorFlow. A run has its own processes.
with contextlib.suppress(RuntimeError):
    # The order of a sum depends on the number of threads that share it.
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    for _gpu in _gpus:
        # Ranks may share a GPU.
        tf.config.experimental.set_memory_growth(_gpu, True)
if _gpus:
    tf.config.experimental.enable_op_determinism()
    tf.config.experimental.enable_tensor_float_32_execution(False)

tf.get_logger().setLevel("ERROR")

has_gpu = bool(_gpus)

__all__ = ["has_gpu", "keras", "tf"]
