"""Names and their definitions: the warehouse that keeps them, and each session's view of it."""

from catalyst.catalog.session import SessionCatalog
from catalyst.catalog.shared import Catalog

__all__ = ["Catalog", "SessionCatalog"]
