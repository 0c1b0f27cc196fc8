"""A Hive Metastore as the catalog, holding tables in the forms that Hive and Spark give them."""

from catalyst.metastore.store import MetastoreStore

__all__ = ["MetastoreStore"]
