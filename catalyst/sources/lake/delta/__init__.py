"""Delta Lake, through the deltalake library. The rules are those of the Delta protocol (PROTOCOL.md)."""

from catalyst.sources.lake.delta.log import DeltaLog

__all__ = ["DeltaLog"]
