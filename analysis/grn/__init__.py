"""The GRN study's statistics, findings and report."""
