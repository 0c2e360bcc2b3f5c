"""Load plugins in isolation from each other, and look up their variants by name."""

import functools
import importlib
import importlib.util
import os
import sys
from collections.abc import Iterable, Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

from pm4py_casenotion.core import hookspecs
from pm4py_casenotion.core.errors import CaseNotionError, warn
from pm4py_casenotion.core.formatting import format_items, format_suggestion
from pm4py_casenotion.core.hookspecs import PROJECT, Variant
from pm4py_casenotion.core.options import (
    REQUIRED,
    Option,
    get_docstring_summary,
    inspect_options,
    validate_options,
)

if TYPE_CHECKING:
    import pandas as pd

# report_sections is last because its hook imports matplotlib.
KINDS = (
    "segmenters",
    "pattern_miners",
    "clusterers",
    "game_builders",
    "checks",
    "readers",
    "report_sections",
)
_BUILT_IN_PACKAGES = ("cases", "patterns", "clusters", "journeys", "io", "report")
_issued_warnings: set[str] = set()


def register_plugin(plugin: object, *, name: str | None = None) -> str:
    """Register ``plugin`` for the rest of this process, and return its name.

    :param plugin: a module, class or object with ``@hookimpl`` functions, or the path of a
        Python file that defines them.
    :param name: the name in messages. Registering a name again replaces the earlier plugin.
    """
    if isinstance(plugin, str | os.PathLike):
        name = name or Path(plugin).stem
        plugin = _import_plugin_file(Path(plugin))
    name = name or getattr(plugin, "__name__", type(plugin).__name__)
    manager = _get_manager()
    if manager.has_plugin(name):
        manager.unregister(name=name)
    if manager.is_registered(plugin):
        manager.unregister(plugin)
    _register_hooks(manager, plugin, name)
    return name


def unregister_plugin(name: str) -> None:
    """Remove the plugin ``name``, as ``register_plugin`` returned or ``list_variants`` shows."""
    _get_manager().unregister(name=name)


def list_variants(kind: str | None = None) -> pd.DataFrame:
    """List the registered methods with their plugin, purpose and options.

    :param kind: one of ``segmenters``, ``pattern_miners``, ``clusterers``, ``game_builders``,
        ``checks``, ``readers`` and ``report_sections``; all by default.

    >>> "timeout" in list(list_variants("segmenters")["variant"])
    True
    """
    import pandas as pd

    rows = [
        (
            variant_kind,
            variant.name,
            plugin,
            get_docstring_summary(variant.learn or variant.function),
            ", ".join(
                option.name if option.default is REQUIRED else f"{option.name}={option.default!r}"
                for option in get_variant_options(variant).values()
            ),
        )
        for variant_kind in ([kind] if kind else KINDS)
        for plugin, variant in _collect_variants(variant_kind).values()
    ]
    return pd.DataFrame(rows, columns=["kind", "variant", "plugin", "purpose", "options"])


def get_variants(kind: str) -> dict[str, Variant]:
    """Return the loaded variants of ``kind`` by name."""
    return {name: variant for name, (_, variant) in _collect_variants(kind).items()}


def get_variant(kind: str, name: str) -> Variant:
    """Return the variant ``name`` of ``kind``, or raise an error that lists the valid names."""
    variants = get_variants(kind)
    if not isinstance(name, str) or name not in variants:
        raise CaseNotionError(
            f"None of the {kind.replace('_', ' ')} is named {name!r}."
            f"{format_suggestion(name, variants)} "
            f"Choose from {format_items(variants, 30)}, or install the plugin that provides it."
        )
    return variants[name]


def get_variant_options(variant: Variant) -> dict[str, Option]:
    """Return the options of the ``learn`` and ``function`` steps of ``variant``."""
    return inspect_options(variant.learn, variant.function)


def validate_variant_options(
    variant: Variant,
    options: Mapping[str, Any],
    also: Iterable[str] = (),
    *,
    shared: Mapping[str, Any] | None = None,
    partial: bool = False,
) -> dict[str, Any]:
    """Return ``options`` converted to the types that ``variant`` declares, without defaults.

    :param also: the verb's own option names, to suggest for a misspelled option.
    :param shared: values that the host supplies, such as ``random_state``. Those that
        ``variant`` declares are validated and returned too; the others are ignored.
    :param partial: whether required options may be missing.
    """
    declared, owner = get_variant_options(variant), f"The variant {variant.name!r}"
    for name in options:
        if name not in declared and (sibling := find_variant_with_option(name, beside=variant)):
            raise CaseNotionError(
                f"{owner} has no option {name!r}. It belongs to variant={sibling!r}."
            )
    supplied = {name: value for name, value in (shared or {}).items() if name in declared}
    return validate_options({**supplied, **options}, declared, owner, also, partial=partial)


def find_variant_with_option(option: str, beside: Variant) -> str | None:
    """Return the name of a variant of the same kind as ``beside`` that declares ``option``."""
    # Each kind's hooks import their modules, so the search stops at the first match.
    for kind in KINDS:
        if beside in (siblings := get_variants(kind).values()):
            return next(
                (other.name for other in siblings if option in get_variant_options(other)), None
            )
    return None


@functools.cache
def _get_manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager(PROJECT)
    manager.add_hookspecs(hookspecs)
    for package in _BUILT_IN_PACKAGES:
        manager.register(importlib.import_module(f"{PROJECT}.{package}.variants"))
    # pluggy's own loader would stop at the first broken plugin.
    for entry_point in entry_points(group=PROJECT):
        try:
            _register_hooks(manager, entry_point.load(), entry_point.name)
        except (Exception, SystemExit) as error:
            _warn_once(f"The plugin {entry_point.name!r} failed to load and is skipped: {error!r}")
    return manager


def _register_hooks(manager: pluggy.PluginManager, plugin: object, name: str) -> None:
    hooks = [f"casenotion_{kind}" for kind in KINDS]
    implemented = [
        key for key in dir(plugin) if manager.parse_hookimpl_opts(plugin, key) is not None
    ]
    for key in implemented:
        if key not in hooks:
            raise CaseNotionError(
                f"The plugin {name!r} implements {key!r}, which is not a hook."
                f"{format_suggestion(key, hooks)}"
            )
    if not implemented:
        raise CaseNotionError(f"The plugin {name!r} has no function marked with @hookimpl.")
    try:
        manager.register(plugin, name=name)
    except pluggy.PluginValidationError as error:
        manager.unregister(name=name)
        raise CaseNotionError(
            f"The plugin {name!r} does not match its hook specification: {error}"
        ) from error


def _import_plugin_file(path: Path) -> Any:
    spec = importlib.util.spec_from_file_location(f"casenotion_plugin_{path.stem}", path)
    if spec is None or spec.loader is None or not path.is_file():
        raise CaseNotionError(f"The plugin {str(path)!r} is not a Python file.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise CaseNotionError(f"The plugin {str(path)!r} failed to load: {error!r}") from error
    return module


def _collect_variants(kind: str) -> dict[str, tuple[str, Variant]]:
    """Return the plugin name and variant for each variant name of ``kind``."""
    if kind not in KINDS:
        raise CaseNotionError(f"kind={kind!r} must be one of {format_items(KINDS)}.")
    registered: dict[str, tuple[str, Variant]] = {}
    # Each implementation is called on its own, so that one failure does not hide the others.
    for implementation in getattr(_get_manager().hook, f"casenotion_{kind}").get_hookimpls():
        plugin = implementation.plugin_name
        plugin = "built in" if plugin.startswith(f"{PROJECT}.") else plugin
        try:
            variants = list(implementation.function() or ())
            if not all(isinstance(item, Variant) and callable(item.function) for item in variants):
                raise TypeError("the hook must yield Variant(name, function) records")
        except Exception as error:
            _warn_once(f"The {kind} of the plugin {plugin!r} are skipped: {error!r}")
            continue
        for variant in variants:
            owner, _ = registered.setdefault(variant.name, (plugin, variant))
            if owner != plugin:
                _warn_once(
                    f"The plugin {plugin!r} yields {variant.name!r}, which is already registered "
                    f"({owner}). The duplicate is skipped."
                )
    return registered


def _warn_once(message: str) -> None:
    if message not in _issued_warnings:
        _issued_warnings.add(message)
        warn(message)
