"""What a player is: the protocol, players made from functions, and their faults."""
