"""Iceberg, through the pyiceberg library. The rules are those of the Iceberg table spec."""

from catalyst.sources.lake.iceberg.log import IcebergLog

__all__ = ["IcebergLog"]
