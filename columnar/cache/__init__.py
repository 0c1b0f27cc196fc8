"""Batches at rest: encoded and compressed column buffers, their statistics, and the store that holds them."""
