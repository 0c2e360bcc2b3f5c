"""Declare options in signatures, and validate Python calls, recipes and flags against them.

A signature is the only declaration. Ranges use ``annotated_types`` and choices use ``Literal``:

>>> from typing import Annotated, Literal
>>> from annotated_types import Ge
>>> @validate_call_options
... def rank(log, *, count: Annotated[int, Ge(1)] = 5, order: Literal["asc", "desc"] = "asc"):
...     return count, order
>>> rank([], count=3.0)
(3, 'asc')
>>> rank([], count=0)
Traceback (most recent call last):
pm4py_casenotion.core.errors.CaseNotionError: count=0 must be a whole number, 1 or more.

The decorator does not look into ``**options``. Validate those against the function that declares
them, with ``validate_options(options, inspect_options(discover_game), "insert_game")``, or
against a variant, with ``registry.validate_variant_options(variant, options)``.
``validate_option_names`` checks names alone, against any collection of valid names.

What each annotation accepts:

- ``int``: integers, NumPy integers and whole floats, returned as ``int``. Not booleans or strings.
- ``float``: any real number except NaN. Add ``Lt(math.inf)`` to reject infinity.
- ``bool``: booleans, 0 and 1.
- ``str``: any scalar, unchanged, because labels and column names can be numbers.
- ``Sequence[X]`` and other collections: any iterable of ``X``, unchanged unless an item is
  converted. A scalar becomes a list, and None an empty list.
- ``Mapping`` and ``os.PathLike``: an instance, unchanged. Mapping values are not validated.
- Other classes, ``Any`` and no annotation: any value, unchanged and not copied.

None is valid if the annotation includes it or the default is None. Otherwise the decorator
replaces it with the default, and ``validate_options`` rejects it.
"""

import annotationlib
import functools
import inspect
import reprlib
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.core.formatting import format_items, format_suggestion
from pm4py_casenotion.core.option_types import (
    ANY_TYPES,
    ValueType,
    accepts_any_value,
    describe_types,
    parse_annotation,
)

REQUIRED = inspect.Parameter.empty
# Hooks may create their functions on every call, so the caches are bounded.
_CACHE_SIZE = 512
_VALUE_REPR = reprlib.Repr(maxstring=80, maxother=80)


@dataclass(frozen=True, eq=False)
class Option:
    """A named parameter of ``function``. Its type, help and validator are built on first use."""

    name: str
    default: Any
    function: Callable[..., Any] = field(repr=False)

    @functools.cached_property
    def help(self) -> str:
        """The parameter's description in the docstring, on one line."""
        descriptions = _parse_parameter_descriptions(inspect.getdoc(self.function) or "")
        return " ".join(descriptions.get(self.name, "").split())

    @property
    def is_annotated(self) -> bool:
        """Whether the parameter has an annotation."""
        return self._get_annotation(annotationlib.Format.FORWARDREF) is not REQUIRED

    @functools.cached_property
    def value_types(self) -> tuple[ValueType, ...]:
        """The members of the annotation's union."""
        annotation = self._get_annotation(annotationlib.Format.FORWARDREF)
        if annotation is REQUIRED:
            return ANY_TYPES
        if isinstance(annotation, annotationlib.ForwardRef):
            # One undefined name makes the whole union a ForwardRef; the text keeps its members.
            annotation = self._get_annotation(annotationlib.Format.STRING)
        function = inspect.unwrap(getattr(self.function, "func", self.function))
        return parse_annotation(annotation, getattr(function, "__globals__", {}))

    @functools.cached_property
    def kinds(self) -> frozenset[str]:
        """The kinds of ``value_types``."""
        return frozenset(member.kind for member in self.value_types)

    @property
    def is_nullable(self) -> bool:
        """Whether None is a value of this option."""
        return self.default is None or not self.kinds.isdisjoint(("none", "any"))

    def validate_value(self, value: Any) -> Any:
        """Return ``value`` converted to the option's type, or raise ``CaseNotionError``."""
        if value is self.default or (value is None and self.is_nullable):
            return value
        if accepts_any_value(self.value_types) or any(
            member.accepts_unchanged(value) for member in self.value_types
        ):
            return value
        if value is None and "list" in self.kinds and self.default is not REQUIRED:
            return []
        try:
            return self._validator(value)
        except ValueError, TypeError, OverflowError:
            choices = [choice for member in self.value_types for choice in member.choices]
            raise CaseNotionError(
                f"{self.name}={_VALUE_REPR.repr(value)} must be {describe_types(self.value_types)}."
                f"{format_suggestion(value, choices) if isinstance(value, str) else ''}"
            ) from None

    @functools.cached_property
    def _validator(self) -> Callable[[Any], Any]:
        # pydantic is slow to import, and most calls do not reach it.
        from pm4py_casenotion.core.option_validation import build_validator

        return build_validator(self.value_types)

    def _get_annotation(self, annotation_format: annotationlib.Format) -> Any:
        signature = inspect.signature(self.function, annotation_format=annotation_format)
        return signature.parameters[self.name].annotation


@dataclass(frozen=True)
class _OptionsModel:
    """The named parameters of one function.

    :param options: the keyword-only parameters, and those after the first that have a default.
    """

    parameters: dict[str, Option]
    options: dict[str, Option]
    positional: tuple[Option, ...]
    accepts_extra_options: bool


@functools.lru_cache(_CACHE_SIZE)
def _build_options_model(function: Callable[..., Any]) -> _OptionsModel:
    signature = inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)
    parameters, options, positional, accepts_extra_options = {}, {}, [], False
    for index, (name, parameter) in enumerate(signature.parameters.items()):
        if parameter.kind is parameter.VAR_KEYWORD:
            accepts_extra_options = True
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            option = parameters[name] = Option(name, parameter.default, function)
            is_keyword_only = parameter.kind is parameter.KEYWORD_ONLY
            if not is_keyword_only:
                positional.append(option)
            if is_keyword_only or (index > 0 and parameter.default is not REQUIRED):
                options[name] = option
    return _OptionsModel(parameters, options, tuple(positional), accepts_extra_options)


@functools.lru_cache(_CACHE_SIZE)
def _parse_parameter_descriptions(docstring: str) -> dict[str, str]:
    from docstring_parser import parse

    return {entry.arg_name: entry.description or "" for entry in parse(docstring).params}


def inspect_options(*functions: Callable[..., Any] | None) -> dict[str, Option]:
    """Return the options of ``functions`` by name. The first declaration of a name applies."""
    options: dict[str, Option] = {}
    for function in filter(None, functions):
        is_cacheable = isinstance(function, Hashable)
        build_model = _build_options_model if is_cacheable else _build_options_model.__wrapped__
        for name, option in build_model(function).options.items():
            options.setdefault(name, option)
    return options


def validate_call_options[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Decorate a function or method so that it receives validated, converted arguments."""

    @functools.wraps(function)
    def call_validated(*arguments: Any, **keywords: Any) -> R:
        model = _build_options_model(function)
        names = [name for name in keywords if name in model.options or name not in model.parameters]
        if not model.accepts_extra_options:
            validate_option_names(names, model.options, function.__name__)
        validate_required_options(names, model.options, function.__name__)
        positional = map(_validate_argument, model.positional, arguments, strict=False)
        for name, value in keywords.items():
            if name in model.parameters:
                keywords[name] = _validate_argument(model.parameters[name], value)
        return function(*positional, *arguments[len(model.positional) :], **keywords)

    return call_validated


def _validate_argument(option: Option, value: Any) -> Any:
    if value is None and option.default is not REQUIRED and not option.is_nullable:
        return option.default
    return option.validate_value(value)


def validate_options(
    options: Mapping[str, Any],
    declared: Mapping[str, Option],
    owner: str,
    also: Iterable[str] = (),
    *,
    partial: bool = False,
) -> dict[str, Any]:
    """Return ``options`` with converted values. Defaults are not added.

    :param declared: the valid options, from ``inspect_options``.
    :param owner: the subject of error messages, such as ``"The reader 'csv'"``.
    :param also: further names to suggest for a misspelled option.
    :param partial: whether required options may be missing.
    """
    validate_option_names(options, declared, owner, also)
    if not partial:
        validate_required_options(options, declared, owner)
    return {name: declared[name].validate_value(value) for name, value in options.items()}


def validate_option_names(
    names: Iterable[str], declared: Collection[str], owner: str, also: Iterable[str] = ()
) -> None:
    """Reject ``names`` that are not in ``declared``, suggesting from ``declared`` and ``also``."""
    for name in names:
        if name not in declared:
            suggestion = format_suggestion(name, [*declared, *also])
            valid = (
                f"Its options are {format_items(declared, 30)}." if declared else "It takes none."
            )
            raise CaseNotionError(f"{owner} has no option {name!r}.{suggestion} {valid}")


def validate_required_options(
    names: Iterable[str], declared: Mapping[str, Option], owner: str
) -> None:
    """Raise ``CaseNotionError`` if ``names`` lacks a required option of ``declared``."""
    names = set(names)
    for name, option in declared.items():
        if option.default is REQUIRED and name not in names:
            raise CaseNotionError(f"{owner} needs the option {name!r}. {option.help}".rstrip())


def get_docstring_summary(function: Callable[..., Any]) -> str:
    """Return the first paragraph of the docstring of ``function``, on one line."""
    return " ".join((inspect.getdoc(function) or "").split("\n\n")[0].split())


def call_with_declared_options(
    function: Callable[..., Any], *arguments: Any, **available: Any
) -> Any:
    """Call ``function`` with ``arguments`` and those ``available`` options that it declares."""
    declared = inspect_options(function)
    options = {name: value for name, value in available.items() if name in declared}
    return function(*arguments, **options)


def to_list(value: Any) -> list[Any]:
    """Convert None, a scalar or an iterable to a list.

    >>> to_list("ab"), to_list(("a", "b")), to_list(None)
    (['ab'], ['a', 'b'], [])
    """
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def reject_learning_options(options: Iterable[str], discover: str) -> None:
    """Reject ``options`` that only affect fitting, when a fitted model is applied.

    :param discover: the name of the function that fits the model.
    """
    if names := list(options):
        raise CaseNotionError(
            f"The model has already learned, so {format_items(names)} can no longer take effect. "
            f"Pass it to {discover}, or leave out the model."
        )
