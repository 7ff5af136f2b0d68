"""`jit`: records a function's jobs on a tape, and replays it."""
