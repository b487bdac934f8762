"""The browser table: a small JSON API over `mattazza_app.table`, and the static page that uses it."""
