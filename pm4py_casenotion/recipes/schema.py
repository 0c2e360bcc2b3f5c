"""Collect the options that one command accepts, for recipes and for the command line."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import pm4py_casenotion
from pm4py_casenotion.core.hookspecs import Variant
from pm4py_casenotion.core.options import Option, inspect_options
from pm4py_casenotion.core.registry import get_variant, get_variant_options, get_variants

type SelectorLookup = Callable[[str], Any]
"""Returns the value, or None, of an option that determines other options, such as ``variant``."""


def get_no_selector(name: str) -> None:
    """Return None for every ``name``, which selects the default variant and reader."""


@dataclass(frozen=True)
class Usage:
    """``Annotated`` metadata that states how a command uses an argument.

    :param file: for a path, ``"input"`` or the kind of output.
    :param is_positional: whether the command line takes the argument without a flag.
    :param recipe_alternative: for an argument that recipes reject, the advice in the error.
    """

    file: Literal["input", "log_output", "table_output", "other_output"] | None = None
    is_positional: bool = False
    recipe_alternative: str | None = None


def get_usage(option: Option) -> Usage:
    """Return the ``Usage`` in the annotation of ``option``, or the default one."""
    metadata = (item for member in option.value_types for item in member.metadata)
    return next((item for item in metadata if isinstance(item, Usage)), Usage())


class Command:
    """Base class of command declarations, which are keyword-only dataclasses.

    The fields are the arguments that the command handles itself, and the docstring is its help.
    All other options come from the signatures of its verb, variant and reader.
    """

    summary: ClassVar[str]
    """The command's line in ``casenotion --help``."""
    verbs: ClassVar[tuple[str, ...]]
    """The public functions that correspond to the command. The first declares its options."""
    has_recipe_section: ClassVar[bool] = True

    @classmethod
    def add_options(cls, schema: CommandSchema) -> None:
        """Add the options that the command passes on to its verb to ``schema``."""
        schema.add_log_options()
        schema.add_verb_options("the analysis")


class CommandSchema:
    """The arguments and options of ``command``, for the selectors that ``get_selector`` returns.

    :ivar arguments: the fields of ``command``.
    :ivar groups: the other options, by help heading. The first declaration of a name applies.
    :ivar reader_option_names: the options that verbs take inside ``reader_options``.
    """

    def __init__(
        self, command: type[Command], get_selector: SelectorLookup = get_no_selector
    ) -> None:
        self.command = command
        self.get_selector = get_selector
        self.arguments = inspect_options(command)
        self.groups: dict[str, dict[str, Option]] = {}
        self.variant: Variant | None = None
        self.variant_kind: str | None = None
        self.reader_option_names: set[str] = set()
        command.add_options(self)

    @property
    def options(self) -> dict[str, Option]:
        """The options of all groups."""
        return {name: option for group in self.groups.values() for name, option in group.items()}

    @property
    def verb_options(self) -> dict[str, Option]:
        """The options in the signature of the command's verb."""
        # The name is resolved at run time because the verb save_report itself reads recipes.
        return inspect_options(getattr(pm4py_casenotion, self.command.verbs[0]))

    def add_group(
        self, title: str, options: Mapping[str, Option], skip: Collection[str] = ()
    ) -> None:
        """Add ``options`` under the heading ``title``, except ``skip`` and known names."""
        excluded = {*skip, *self.arguments, *self.options}
        group = self.groups.setdefault(title, {})
        group.update({name: option for name, option in options.items() if name not in excluded})

    def add_verb_options(self, title: str, skip: Collection[str] = ()) -> None:
        """Add the options of the command's verb under the heading ``title``, except ``skip``."""
        self.add_group(title, self.verb_options, skip)

    def add_variant_options(self, kind: str, default: str) -> None:
        """Add the options of the selected variant of ``kind``, or of the variant ``default``."""
        self.variant = get_variant(kind, self.get_selector("variant") or default)
        self.variant_kind = kind
        title = f"the variant {self.variant.name} (available: {', '.join(get_variants(kind))})"
        self.add_group(title, get_variant_options(self.variant))

    def add_log_options(self, log_options: Mapping[str, Option] | None = None) -> None:
        """Add ``log_options``, by default all options for reading a log, and the reader's own."""
        from pm4py_casenotion.events.loading import LOG_OPTIONS

        self.add_group("reading the log", LOG_OPTIONS if log_options is None else log_options)
        # The verbs pass text_columns to the reader themselves.
        skip = [*LOG_OPTIONS, "text_columns", *self.verb_options]
        for reader in get_candidate_readers(self.get_selector("reader")):
            title = f"the reader {reader.name}"
            self.add_group(title, get_variant_options(reader), skip)
            self.reader_option_names.update(self.groups[title])

    def nest_reader_options(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return ``values`` with the reader's own options moved into ``reader_options``."""
        result = dict(values)
        for name in sorted(self.reader_option_names & result.keys()):
            result["reader_options"] = {**result.get("reader_options", {}), name: result.pop(name)}
        return result


def get_candidate_readers(name: str | None) -> list[Variant]:
    """Return the reader ``name`` or, for None, those that a suffix or the content selects."""
    if name is not None:
        return [get_variant("readers", name)]
    return [
        reader for reader in get_variants("readers").values() if reader.suffixes or reader.detect
    ]
