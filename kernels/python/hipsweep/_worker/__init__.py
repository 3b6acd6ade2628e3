"""What runs inside a worker process. It only calls functions and moves tensors: the worker checks and times."""
