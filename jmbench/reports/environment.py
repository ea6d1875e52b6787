"""A run's environment as flat facts, and what differs between two of them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from jmbench.record import Environment
from jmbench.results import flat_fields, strict_json

# These differ between any two runs, or only say where the results go.
INCIDENTAL = {"run_id", "time", "command"} | {
    f"options.{name}" for name in ("json", "csv", "save", "no_save", "resume", "shard", "tag")
}


class Difference(NamedTuple):
    name: str
    base: str | None
    new: str | None


def facts_of(environment: Environment) -> dict[str, str]:
    """Nested fields get dotted names, such as `devices.cuda:0.driver`."""
    fields = flat_fields(environment)
    del fields["base"]
    fields["devices"] = {
        device.get("id", number): {name: value for name, value in device.items() if name != "id"}
        for number, device in enumerate(environment.devices)
        if isinstance(device.get("id", number), str | int)
    }
    return dict(_flatten("", fields))


def differences(base: Environment, new: Environment) -> list[Difference]:
    before, after = facts_of(base), facts_of(new)
    return [
        Difference(name, before.get(name), after.get(name))
        for name in before | after
        if before.get(name) != after.get(name)
        and name not in INCIDENTAL
        and not name.startswith(("options.tag", "resume."))
    ]


def _flatten(prefix: str, fields: dict[Any, Any]) -> Iterator[tuple[str, str]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flatten(f"{prefix}{name}.", value)
        elif value not in (None, "", []):
            yield f"{prefix}{name}", value if isinstance(value, str) else strict_json(value)
