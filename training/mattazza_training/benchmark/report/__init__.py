"""Results for people: tables, pictures and report.html."""
