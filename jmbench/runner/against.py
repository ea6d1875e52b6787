"""`--against`: runs each job here and in another jmbench, which take turns."""

from jmbench.errors import InputError
from jmbench.record import Environment
from jmbench.runner.measuring.supervisor import Supervisor
from jmbench.runner.options import Options


def open_supervisor(options: Options, environment: Environment) -> tuple[Supervisor, Environment]:
    """What runs the jobs, and the environment with the other side's in it, if there is one."""
    if options.against:
        raise InputError("--against is not available yet")
    return Supervisor(), environment
