"""The Zarr archive: its schema, crash-safe commits, and provenance. See docs/archive.md."""
