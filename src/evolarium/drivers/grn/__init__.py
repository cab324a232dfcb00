"""Gene regulatory networks: multicanonical sampling against evolution."""
