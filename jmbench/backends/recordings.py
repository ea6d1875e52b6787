"""What the runtime reports for one device of each kind, as it was recorded in recorded/."""

import functools
import json
from pathlib import Path

from jmbench.backends.device import Combination, Device

RECORDED = Path(__file__).with_name("recorded")


@functools.cache
def recorded_device(name: str) -> Device:
    fields = json.loads((RECORDED / f"{name}.json").read_text())
    fields["combinations"] = tuple(Combination(**row) for row in fields["combinations"])
    fields["sub_group_sizes"] = tuple(fields["sub_group_sizes"])
    return Device(id=f"recorded:{name}", **fields)
