"""Plots and the HTML page. matplotlib and jinja2 are imported only when they are used."""
