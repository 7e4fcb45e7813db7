"""What each operator of the core means as loops. `lowering.dispatch` says how a rule is found."""

import importlib
import pkgutil

for _family in pkgutil.iter_modules(__path__, f"{__name__}."):
    importlib.import_module(_family.name)
