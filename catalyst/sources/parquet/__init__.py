"""Parquet, through Arrow's reader and writer."""

from catalyst.sources.parquet.format import ParquetFormat

__all__ = ["ParquetFormat"]
