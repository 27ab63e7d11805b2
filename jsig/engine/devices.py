"""Where a batch runs, and how much memory it has there."""

import dataclasses
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jsig.engine.resource_limits import host_bytes
from jsig.engine.settings import Settings

AXIS = "items"
# With no budget given, threads stop being added here: a laptop has other work to do.
_CPU_BUDGET_BYTES = 4e9


def default_devices() -> tuple[Any, ...]:
    chosen = jax.config.jax_default_device  # type: ignore[attr-defined, unused-ignore]
    return tuple(jax.devices(chosen)) if chosen is None or isinstance(chosen, str) else (chosen,)


def local_device() -> Any:
    """Where JAX runs a program that is given no device."""
    return next(d for d in default_devices() if d.process_index == jax.process_index())


@dataclasses.dataclass(frozen=True)
class Placement:
    """One device, or a mesh of several that may span hosts."""

    devices: tuple[Any, ...]

    @classmethod
    def of(cls, settings: Settings) -> "Placement":
        return cls(settings.devices or default_devices())

    @property
    def mesh(self) -> Mesh | None:
        return Mesh(np.array(self.devices), (AXIS,)) if len(self.devices) > 1 else None

    @property
    def is_cpu(self) -> bool:
        return bool(self.devices[0].platform == "cpu")

    @property
    def spans_hosts(self) -> bool:
        return len({device.process_index for device in self.devices}) > 1

    def copied(self, tree: Any) -> Any:
        """Whole on every device."""
        return self._put(tree, PartitionSpec())

    def sharded(self, tree: Any) -> Any:
        """Divided among the devices along the first axis."""
        return self._put(tree, PartitionSpec(AXIS))

    def _put(self, tree: Any, layout: PartitionSpec) -> Any:
        if self.mesh is None:
            return jax.device_put(tree, self.devices[0])
        sharding = NamedSharding(self.mesh, layout)
        # Every host holds the whole value, and fills its own devices.
        return jax.tree.map(
            lambda part: jax.make_array_from_callback(part.shape, sharding, part.__getitem__),
            jax.device_put(tree),
        )

    def fetched(self, tree: Any) -> Any:
        """Sharded results, whole on every host."""
        if not self.spans_hosts:
            return jax.device_get(tree)
        from jax.experimental import multihost_utils

        return multihost_utils.process_allgather(tree, tiled=True)

    def agreed(self, value: np.ndarray) -> np.ndarray:
        """The smallest of the hosts' values, so that all of them run the same program."""
        if not self.spans_hosts:
            return value
        from jax.experimental import multihost_utils

        return np.min(multihost_utils.process_allgather(value), axis=0)

    def memory(self, settings: Settings) -> tuple[float, float]:
        """The bytes on each device to plan for, and those past which work is refused."""
        if settings.memory_gb is not None:
            return settings.memory_gb * 1e9, settings.memory_gb * 1e9
        local = [device for device in self.devices if device.process_index == jax.process_index()]
        stats = None if self.is_cpu else local[0].memory_stats()
        if stats and stats.get("bytes_limit"):
            return stats["bytes_limit"] / 2, stats["bytes_limit"]
        # An accelerator that does not tell its size gets the same small budget as a CPU.
        limit = host_bytes() / len(local)
        return min(_CPU_BUDGET_BYTES, limit / 2), limit
