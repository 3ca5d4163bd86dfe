"""Episodes under tasks. `Runner` is the one place where a world's labels and endings become rewards and verdicts."""
