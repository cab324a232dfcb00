"""Whether segmental duplication helps, and the page that shows it."""
