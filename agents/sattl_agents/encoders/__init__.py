"""The first part of a network, for each kind of observation."""
