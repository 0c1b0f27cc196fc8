"""Tells numba where a kernel's machine code is kept. numba imports this by name."""

from __future__ import annotations

from numba.core.caching import UserProvidedCacheLocator


class ByContent(UserProvidedCacheLocator):
    """The folder is named by the sources already, so every copy and installation of them may share it."""

    @classmethod
    def get_suitable_cache_subpath(cls, py_file: str) -> str:
        return ""
