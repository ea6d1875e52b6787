"""Records what, outside the cases, could change a figure."""

import contextlib
import datetime
import importlib.metadata
import os
import platform
import re
import secrets
from collections.abc import Iterable
from typing import Any

from jmbench.backends import host, runtime
from jmbench.backends.device import Device
from jmbench.backends.installed import build_info, catalogue_document
from jmbench.record import Environment
from jmbench.runner.options import Options

# Never the whole environment: CI jobs keep their secrets there.
VARIABLES = re.compile(
    r"(SYCL|DPCPP|UR|ZE|ZES|IGC|CL_CONFIG|OCL_ICD|OMP|KMP|GOMP|TBB|DNNL|ONEDNN|MKL|OPENBLAS)_.*"
    r"|JMBENCH_.*|ONEAPI_DEVICE_SELECTOR|CUDA_(VISIBLE_DEVICES|LAUNCH_BLOCKING|FORCE_PTX_JIT)"
    r"|NEOReadDebugKeys|EnableImplicitScaling"
)
SECRETS = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|_KEY")
PACKAGES = ("dpctl", "intel-sycl-rt", "intel-opencl-rt", "numpy", "torch", "cuda-bindings")
DEVICE_FIELDS = ("id", "name", "architecture", "driver", "runtime", "compute_units", "memory_bytes")


def describe_environment(options: Options, devices: Iterable[Device], command: str) -> Environment:
    now, build = datetime.datetime.now(datetime.UTC), build_info()
    commit = re.search(r"\b[0-9a-f]{40}\b", build["version"])
    return Environment(
        run_id=f"{now:%Y%m%dT%H%M%S}-{secrets.token_hex(4)}",
        time=now.isoformat(timespec="seconds"),
        command=command,
        options=dict(options.keywords),
        seed=options.seed,
        tags=dict(options.tag),
        jmbench_version=importlib.metadata.version("jmbench"),
        jmbench_commit=catalogue_document()["commit"],
        compiler=build["version"],
        compiler_commit=commit[0] if commit else None,
        compiler_flags=" ".join(filter(None, (build["kernel_flags"], build["extra_flags"]))),
        sycl_library=next(map(str, runtime.loaded_sycl_libraries()), None),
        devices=[_device_fields(device) for device in dict.fromkeys(devices)],
        host=os.environ.get("JMBENCH_HOST") or platform.node() or None,
        cpu=host.cpu_name(),
        threads=host.threads(),
        os=platform.platform(),
        python=platform.python_version(),
        packages=package_versions(),
        variables={
            name: value
            for name, value in sorted(os.environ.items())
            if VARIABLES.fullmatch(name) and not SECRETS.search(name)
        },
    )


def _device_fields(device: Device) -> dict[str, Any]:
    return {name: getattr(device, name) for name in DEVICE_FIELDS} | device.details


def package_versions() -> dict[str, str]:
    versions = {}
    for name in PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions
