"""What the peers on an NVIDIA card share."""

from jmbench.backends.cuda import CudaBackend
from jmbench.backends.device import Device
from jmbench.backends.discovery import backend_for


def cuda_backend(device: Device) -> CudaBackend:
    """The one that our kernels use, so that all have the same stream, timer and cache flush."""
    backend = backend_for(device, "device")
    assert isinstance(backend, CudaBackend)
    backend.context.enter()
    return backend
