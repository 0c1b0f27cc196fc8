"""Seeing and steering a running server: its history, the admin API, the web page and /metrics.

Only `web` and what it imports need Flask, and they are loaded at the first request.
"""
