"""Serves `catalyst` to HiveServer2 clients.

A call travels: wire (listener, SASL or HTTP, decoding) -> service -> session -> operation -> row sets.
`server.Server` puts these together, and `cli` is the `firesteel` command.
"""
