"""What a result depends on besides its inputs: our code, the libraries and the processor."""

import hashlib
import os
import platform
from functools import cache
from importlib import metadata
from pathlib import Path

from outsample.engine.base.files import digest

_LIBRARIES = ("outsample", "tensorflow", "keras", "numpy", "pandas", "scipy", "scikit-learn", "vectorbt")
# Each of these changes which instructions do the arithmetic.
_SWITCHES = (
    *("TF_ENABLE_ONEDNN_OPTS", "ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA", "XLA_FLAGS", "CUDA_VISIBLE_DEVICES"),
    *("NPY_DISABLE_CPU_FEATURES", "OPENBLAS_CORETYPE", "TENSORFLOW_USE_CUSTOM_CONTRACTION_KERNEL", "GLIBC_TUNABLES"),
)
# Left to itself, XLA uses half of an AVX-512 register.
OWN_XLA_FLAGS = "--xla_cpu_prefer_vector_width=512"


@cache
def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in _LIBRARIES}


@cache
def code_digest(*folders: Path) -> str:
    sources = [path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py"))]
    return hashlib.sha256(b"".join(sources)).hexdigest()[:32]


def processor() -> dict[str, str]:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().split("\n\n")[0].splitlines() if cpuinfo.exists() else [platform.processor()]
    traits = [line for line in lines if not line.lower().startswith(("cpu mhz", "bogomips", "microcode", "bugs"))]
    # A process inherits our own flags from one that has loaded TensorFlow, and they are the same for all.
    values = {name: os.environ.get(name, "").replace(OWN_XLA_FLAGS, "").strip() for name in _SWITCHES}
    switches = {name: value for name, value in values.items() if value or os.environ.get(name) == ""}
    return {"system": f"{platform.system()} {platform.machine()}", "processor": digest(traits)[:12]} | switches
