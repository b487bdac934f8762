"""The `Player` protocol, players made from functions, and the bots that need no search."""
