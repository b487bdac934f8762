"""Tables as `text`, `svg` or a `picture`. The last two draw the same `shapes`, which `table` lays out."""
