"""Tables, plots and self-contained pages, as functions of results."""
