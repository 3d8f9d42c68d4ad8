"""Documents, workers, chains and errors: what every other package builds on."""
