"""What `sattl bench` measures in the symbolic module, and the stopwatch that every benchmark uses."""
