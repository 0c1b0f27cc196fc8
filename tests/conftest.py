import os

# A stray index in a kernel would corrupt memory silently. This must be set before numba is imported.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
