"""The built-in functions, a module or package for each family. Importing this fills the registry."""

import importlib
import pkgutil

from catalyst.expressions.function import BUILTINS

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)

__all__ = ["BUILTINS"]
