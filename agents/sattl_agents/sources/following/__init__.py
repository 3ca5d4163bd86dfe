"""Sources whose agents learn from random sequences of tasks, and then follow any formula."""
