"""From rollouts to an update of the network."""
