"""Finds the devices that `--device` names, and opens their backends."""

import contextlib
import functools
import importlib
import warnings
from typing import Any

from jmbench.backends import advice, runtime, sycl_devices
from jmbench.backends.device import Backend, Device
from jmbench.backends.sycl import SyclBackend
from jmbench.errors import UnavailableError

USM_KINDS = ("device", "shared")


def all_devices() -> list[Device]:
    devices = list(_sycl_devices())
    with contextlib.suppress(UnavailableError):
        devices += _cuda_devices()
    return devices


def find_devices(selector: str | None) -> list[Device]:
    """One device, or every one for `all`. None means a GPU with matrix hardware, else the CPU."""
    wanted = selector.strip().lower() if selector else None
    found = _matching(wanted) if wanted == "all" else _matching(wanted)[:1]
    remarks = [f"{device.label}: {remark}" for device in found for remark in advice.about(device)]
    if wanted is None:
        remarks += advice.passed_over(_matching("gpu"))
    if wanted in (None, "all", "gpu"):
        remarks += advice.cards_without_driver()
    for remark in remarks:
        warnings.warn(remark, stacklevel=1)
    if not found:
        present = ", ".join(device.label for device in all_devices()) or "none"
        what = f"matches {selector!r}" if selector else "was found"
        hint = advice.selector_hint()
        raise UnavailableError(f"no device {what}; this machine has: {present}{hint}")
    return found


@functools.cache
def backend_for(device: Device, usm: str = "device") -> Backend:
    if device.is_cuda:
        backend: Backend = _cuda().CudaBackend(device)
        return backend
    return SyclBackend(device, usm)


def _matching(selector: str | None) -> list[Device]:
    if selector is None:
        with_matrix = [device for device in _matching("gpu") if device.combinations]
        return with_matrix or _matching("cpu")
    if selector == "all":
        return all_devices()
    if selector == "cpu":
        # Other drivers, such as PoCL, offer the same CPU but cannot run joint_matrix.
        cpus = (device for device in _sycl_devices() if device.kind == "cpu")
        return sorted(cpus, key=lambda device: "Intel" not in device.runtime)
    if selector == "gpu":
        gpus = (device for device in all_devices() if device.kind == "gpu")
        return sorted(gpus, key=lambda device: not device.combinations)
    if selector.partition(":")[0] == "cuda":
        return [device for device in _cuda_devices() if selector in ("cuda", device.id)]
    dpctl = runtime.dpctl()
    try:
        chosen = dpctl.SyclDevice(selector).filter_string
    except dpctl.SyclDeviceCreationError:
        return []
    return [device for device in _sycl_devices() if device.id == chosen]


@functools.cache
def _sycl_devices() -> list[Device]:
    return sycl_devices.list_devices()


@functools.cache
def _cuda_devices() -> list[Device]:
    return list(_cuda().list_devices())


def _cuda() -> Any:
    try:
        return importlib.import_module("jmbench.backends.cuda")
    except ModuleNotFoundError as error:
        raise UnavailableError("CUDA devices need the extra: pip install '.[cuda]'") from error
