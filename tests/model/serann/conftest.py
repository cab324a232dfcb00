import os

# These load TensorFlow's back end, which would then be the one under test in every other module too.
if os.environ.get("KERAS_BACKEND") == "jax":
    collect_ignore = ["test_affine_ribosome.py", "test_ribosome_import.py"]
