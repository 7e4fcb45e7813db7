"""Gives the package its extras. No environment marker tells musl from glibc, so this asks."""

import sys
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging import tags


class Extras(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        extras = dict(self.config["extras"])
        has_glibc = any(each.startswith("manylinux") for each in tags.platform_tags())
        if sys.platform != "linux" or has_glibc:
            marker = " or ".join(f"({each})" for each in self.config["llvmlite-has-wheels"])
            extras["all"] = [*extras["all"], f"{extras['native'][0]}; {marker}"]
        metadata["optional-dependencies"] = extras
