"""`python -m mattazza_app`, which is how torchrun starts the command."""

from mattazza_app.cli import main

main()
