"""Importing this declares every built-in operator. The registry does so at its first look-up."""

import importlib
import pkgutil

for _family in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_family.name)
