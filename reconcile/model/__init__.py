"""What the data are assumed to be: parameters, priors, statistics and the simulator."""
