"""Import TensorFlow and Keras quietly, set up so that a result depends on its inputs alone."""

import contextlib
import os
from collections.abc import Iterator


@contextlib.contextmanager
def _without_stderr() -> Iterator[None]:
    saved = os.dup(2)
    try:
        os.dup2(null := os.open(os.devnull, os.O_WRONLY), 2)
        os.close(null)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


os.environ["KERAS_BACKEND"] = "tensorflow"
# oneDNN would otherwise cache 1,024 compiled kernels.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

# TensorFlow's start-up banners ignore its log level, and every rank would print them.
with _without_stderr():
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

# Tracing for every new architecture is intended, and TensorFlow would warn of it.
tf.get_logger().setLevel("ERROR")

ops = keras.ops
has_gpu = bool(_gpus)

__all__ = ["has_gpu", "keras", "ops", "tf"]
