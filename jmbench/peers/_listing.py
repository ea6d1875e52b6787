"""Each peer's state, as plain rows."""

from collections.abc import Sequence
from typing import Any

from jmbench.backends.discovery import all_devices
from jmbench.errors import UnavailableError
from jmbench.peers import all_peers
from jmbench.peers._peer import Peer


def peer_rows(peers: Sequence[Peer] = ()) -> list[dict[str, Any]]:
    try:
        devices = all_devices()
    except UnavailableError:
        devices = []  # what is installed can be told without a runtime
    return [
        {
            "name": peer.name,
            "summary": peer.summary,
            "installed": peer.is_installed(),
            "how_to_get": peer.how_to_get,
            "devices": [device.id for device in devices if peer.runs_on(device)],
            "details": peer.details() if peer.is_installed() else [],
        }
        for peer in peers or all_peers().values()
    ]
