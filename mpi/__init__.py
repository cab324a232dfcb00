"""Ranks: starting them, binding them to devices, handing out tasks and stopping cleanly."""
