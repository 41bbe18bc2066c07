"""From users' files to bags, in three steps: `formats`, then `schema`, then `assembly`."""
