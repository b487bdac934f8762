"""Players: the protocol, our bots, and loading any player from its spec."""
