"""The benchmark suite: algorithms x tasks x seeds under a frozen protocol, with statistics and a report."""
