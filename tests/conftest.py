import os

# Tests run side by side, and their subprocesses inherit this.
os.environ.setdefault("OMP_NUM_THREADS", "1")
