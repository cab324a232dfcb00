"""The back end under test: TensorFlow, unless KERAS_BACKEND says "jax" when the tests start."""

import os
from importlib import import_module

NAME = os.environ.get("KERAS_BACKEND", "tensorflow")
loaded = import_module(f"evolarium.model.serann.backend.{NAME}")
keras = loaded.keras
