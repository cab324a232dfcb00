"""Training that does less arithmetic than Keras for the same mathematics. See docs/trainer.md."""
