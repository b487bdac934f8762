"""`mattazza serve`"""

from typing import Annotated

from typer import Argument, Option


def command(
    players: Annotated[
        list[str] | None,
        Argument(
            metavar="SPEC",
            help="More opponents to offer: checkpoints, run folders or any other player specs.",
            show_default=False,
        ),
    ] = None,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="On 127.0.0.1; 0 takes any free one.")] = 8735,
    browser: Annotated[bool, Option("--browser/--no-browser", help="Open the table in your browser.")] = True,
    seed: Annotated[int | None, Option(metavar="K", help="Fixes the deals of the matches, in order.")] = None,
) -> None:
    """Play against the bots in your browser, with hints and a review."""
    from mattazza_app.web.server import serve

    serve(players or [], port, seed, browser)
