"""Serialization of a segmenter for Spark's executors."""

import inspect
import sys
import sysconfig
from pathlib import Path
from types import ModuleType

from pyspark import cloudpickle

from pm4py_casenotion.cases.segmenter import Segmenter
from pm4py_casenotion.core.errors import CaseNotionError

_INSTALLATION_DIRECTORIES = (
    str(Path(__file__).parents[1]),
    *map(sysconfig.get_path, ("purelib", "platlib", "stdlib")),
)


def pickle_segmenter(segmenter: Segmenter) -> bytes:
    """Pickle ``segmenter``, including the code of plugin modules that are not installed."""
    variant = segmenter.variant
    functions = filter(callable, vars(variant).values())
    modules = {inspect.getmodule(getattr(function, "func", function)) for function in functions}
    modules |= {
        module
        for name, module in list(sys.modules.items())
        if name.startswith("casenotion_plugin_")
    }
    registered_names = cloudpickle.cloudpickle.list_registry_pickle_by_value()
    local_modules = [
        module
        for module in modules
        if module and _is_local_module(module) and module.__name__ not in registered_names
    ]
    for module in local_modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(segmenter)
    except Exception as error:
        raise CaseNotionError(
            f"The segmenter {variant.name!r} cannot be sent to Spark's executors ({error}). "
            "Install it there as a package, or open its files and connections when it is called."
        ) from error
    finally:
        for module in local_modules:
            cloudpickle.unregister_pickle_by_value(module)


def _is_local_module(module: ModuleType) -> bool:
    """Return whether ``module`` has a source file outside the installation directories."""
    path = getattr(module, "__file__", None)
    return path is not None and not any(map(Path(path).is_relative_to, _INSTALLATION_DIRECTORIES))
