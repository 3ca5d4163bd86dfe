"""Builds the Cython modules. Set SATTL_BOUNDS_CHECKS=1 to check every memoryview access."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

ROOTS = {"sattl": Path(), "sattl_envs": Path("envs"), "sattl_agents": Path("agents")}
CHECKED = os.environ.get("SATTL_BOUNDS_CHECKS") == "1"
FLAGS = [] if os.name == "nt" else ["-O3", "-fno-trapping-math", "-fopenmp-simd", "-g0"]  # so that loops vectorise

extensions = [
    Extension(
        ".".join(source.relative_to(root).with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[source.parent.as_posix()],
        depends=[header.as_posix() for header in source.parent.glob("*.h")],
        extra_compile_args=FLAGS,
    )
    for package, root in ROOTS.items()
    for source in sorted((root / package).rglob("*.pyx"))
]

if __name__ == "__main__":  # where processes are spawned, Cython's import this file
    setup(
        packages=[name for package, root in ROOTS.items() for name in find_packages(root, include=[package + "*"])],
        ext_modules=cythonize(
            extensions,
            nthreads=os.cpu_count(),
            build_dir="build/checked" if CHECKED else "build/fast",
            include_path=[str(root) for root in ROOTS.values()],
            compiler_directives={
                "language_level": 3,
                "boundscheck": CHECKED,
                "initializedcheck": CHECKED,
                "wraparound": False,
                "cdivision": True,
            },
        ),
        options={"build_ext": {"parallel": os.cpu_count()}},
    )
