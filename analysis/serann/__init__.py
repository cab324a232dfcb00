"""SeRANN analyses."""
