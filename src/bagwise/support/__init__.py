"""Small services that every layer uses and that know nothing about bags."""
