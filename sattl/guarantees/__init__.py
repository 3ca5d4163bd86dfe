"""What can be computed exactly: the best chance of success, shields, and beliefs about uncertain labels."""
