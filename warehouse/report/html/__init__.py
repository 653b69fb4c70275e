"""The report: one HTML file, made of stored results. `page.render` makes it, from the files in assets/."""
