"""`laurels serve`: runs the service until it is told to stop."""

from typing import Annotated

from cyclopts import App, Parameter
from cyclopts.config import Env

from laurels.settings import Settings
lazy from laurels.app.process import run

app = App(name="serve", config=Env("LAURELS_", command=False))


@app.default
def serve(*, settings: Annotated[Settings | None, Parameter(name="*")] = None) -> None:
    """Run the service."""
    run(settings or Settings())
