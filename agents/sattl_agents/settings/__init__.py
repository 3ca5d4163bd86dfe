"""The settings of a run, with a type for each kind of world and of algorithm. Outside, they are one flat list."""
