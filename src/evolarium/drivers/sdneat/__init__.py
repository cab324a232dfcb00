"""Independent runs of NEAT, SDNEAT and the control."""
